#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_PUBLISHER_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_PUBLISHER_H_

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "daemon/base/event_loop.h"
#include "daemon/transport/amqp/connector.h"
#include "daemon/transport/amqp/declarer.h"
#include "daemon/transport/amqp/publish_lane.h"

namespace sidehare::amqp {

// Gives each exchange a lane on the publishing connection, holds publishes
// while the broker or their topology is away, and keeps their deadlines.
class Publisher : private PublishLane::Owner {
 public:
  Publisher(EventLoop& loop, const Connector& connector, Declarer& declarer);

  void Publish(Publication publication, Done done);

  // Publishing starts once the declarer has tried all that it has now.
  void OnUp();
  void OnDown();
  // Something that held publishes back may have gone.
  void Resume() { pump_.Schedule(); }

 private:
  Connection* ConnectionFor(const PublishLane& lane) override;
  std::string Obstacle(const PublishLane& lane) const override;
  bool RepairExchange(const std::string& exchange) override;
  bool RepairRoute(const Publication& unroutable) override;
  bool AwaitElection(const std::string& exchange) override;
  void OnLaneIdle() override;

  void HoldUntilDeclared(const std::string& exchange);
  // Only while up.
  size_t ChannelLimit() const;
  bool MakeRoomForChannel();
  // Stays valid while callbacks add lanes.
  std::vector<PublishLane*> Lanes() const;
  void PumpAll();
  void ExpireAt(TimePoint deadline);
  void Expire();

  const Connector& connector_;
  Declarer& declarer_;
  absl::flat_hash_map<std::string, std::unique_ptr<PublishLane>> lanes_;
  PublishLane* last_lane_ = nullptr;
  bool declared_ = false;
  // By exchange: how many repairs its lane waits for.
  absl::flat_hash_map<std::string, size_t> repairing_;
  TimePoint next_general_repair_;
  TimePoint declared_at_;
  // Exchanges whose lanes wait for `election_` to run out.
  std::set<std::string> electing_;
  Timer election_;
  // Where the next round of the lanes begins, so that none starves.
  size_t round_ = 0;
  TimePoint next_expiry_ = TimePoint::max();
  Timer expiry_;
  DeferredTask pump_;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_PUBLISHER_H_
