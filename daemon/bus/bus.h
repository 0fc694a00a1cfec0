#ifndef SIDEHARE_DAEMON_BUS_BUS_H_
#define SIDEHARE_DAEMON_BUS_BUS_H_

#include <map>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "daemon/base/byte_budget.h"
#include "daemon/base/event_loop.h"
#include "daemon/bus/endpoint.h"
#include "daemon/config/config.h"
#include "daemon/middleware/chain.h"
#include "daemon/model/topic.h"

namespace sidehare {

class Consumer;

// The transports, routes and middleware of one configuration, and the
// consumers that use them. The operations on it are in publish.h, consume.h,
// requester.h, admin.h, parked_scan.h and status.h. Belongs to the event loop.
class Bus {
 public:
  using Endpoints =
      std::map<std::string, std::unique_ptr<Endpoint>, std::less<>>;
  using Consumers = absl::flat_hash_map<std::string, Consumer*>;

  Bus(EventLoop& loop, Config config, Chains chains);

  // Replaces the settings, routes and middleware, and starts the transports
  // that are new. `config` must have every running transport, with the same
  // connection. Their topology is the caller's to maintain.
  void Reconfigure(Config config, Chains chains);

  EventLoop& loop() const { return loop_; }
  const Config& config() const { return config_; }
  // With `sync`. They live as long as the bus.
  const Endpoints& endpoints() const { return endpoints_; }
  const ByteBudget& unsettled() const { return unsettled_; }

  // `transport` if it is not empty, else the route for `type`, else the
  // default.
  absl::StatusOr<Endpoint*> EndpointForType(absl::string_view transport,
                                            absl::string_view type) const;
  // The same, but the one transport that declares `queue` comes before routes.
  absl::StatusOr<Endpoint*> EndpointForQueue(absl::string_view transport,
                                             absl::string_view queue) const;
  // Of `default_bus` if `name` is empty.
  absl::StatusOr<std::shared_ptr<const Chain>> FindChain(
      absl::string_view name) const;

  // Whether `bytes` more fit `max_buffered`. Part of it is kept for each
  // transport, so that one whose broker is down cannot starve the others.
  bool HasRoom(const Endpoint& endpoint, size_t bytes) const;
  // Unconfirmed publishes of streams that have ended.
  size_t& abandoned_bytes() { return abandoned_bytes_; }

  // By id. A consumer lists itself for as long as it lives.
  Consumers& consumers() { return consumers_; }
  const Consumers& consumers() const { return consumers_; }
  // The parked queues that a scan is reading.
  absl::flat_hash_set<std::string>& scanned_queues() { return scanned_queues_; }
  // Those that failed without a transport to count them.
  uint64_t& routeless_publishes() { return routeless_publishes_; }
  uint64_t routeless_publishes() const { return routeless_publishes_; }

  // Ends deliveries for good. Each stream ends once it has nothing unsettled.
  void Drain();
  bool draining() const { return draining_; }
  // Whether anything is unsettled or unconfirmed.
  bool Busy() const;
  // Ends every stream, returns what is unsettled, and disconnects.
  void Close(Task done);

 private:
  void AddEndpoint(const TransportConfig& config);

  EventLoop& loop_;
  Config config_;
  std::shared_ptr<const Chains> chains_;
  TopicSet routes_;
  // `routing` again, for a look-up that costs the same however long it is.
  absl::flat_hash_map<std::string, std::string> transport_of_route_;
  ByteBudget unsettled_;
  Endpoints endpoints_;
  Consumers consumers_;
  absl::flat_hash_set<std::string> scanned_queues_;
  uint64_t routeless_publishes_ = 0;
  size_t abandoned_bytes_ = 0;
  bool draining_ = false;
};

absl::Status ShuttingDown();

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_BUS_H_
