#ifndef SIDEHARE_DAEMON_BUS_CONSUMER_H_
#define SIDEHARE_DAEMON_BUS_CONSUMER_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "daemon/bus/dispatcher.h"
#include "daemon/bus/flood_gauge.h"
#include "daemon/bus/work.h"
#include "daemon/bus/work_pool.h"

namespace sidehare {

// A consumer's stream. It must not call the consumer from inside these.
class DeliverySink {
 public:
  // One response.
  struct Shipment {
    const std::string& consumer_id;
    // The sink takes their views.
    std::vector<Work*> deliveries;
    std::vector<uint64_t> revoked_ids;
    std::string queue;
    bool publishers_wait = false;
  };

  virtual ~DeliverySink() = default;
  // False while a response is being written. Consumer::Resume follows.
  virtual bool CanSend() const = 0;
  virtual void Send(Shipment shipment) = 0;
  virtual void Finish(absl::Status status) = 0;
};

// One stream's deliveries: those that wait to be sent, and those that the
// application holds. Destroying it returns both to the queue.
class Consumer {
 public:
  struct Options {
    // For the status until the dispatcher is live, and for the work pool.
    std::string queue;
    uint32_t prefetch = kDefaultPrefetch;
    bool auto_ack = false;
    size_t max_response_bytes = 0;
    Duration ack_timeout{};
    // The first response also waits for Announce().
    bool announces_itself = false;
  };

  // Attaches itself. `sink` must outlive it.
  Consumer(std::shared_ptr<Dispatcher> dispatcher, Options options,
           DeliverySink& sink);
  ~Consumer();

  // From the dispatcher.
  void OnLive();
  void OnInterrupted(const absl::Status& why);
  void Offer(WorkPtr work);
  uint32_t prefetch() const { return options_.prefetch; }
  // Whether it has all that its prefetch allows.
  bool full() const { return held() >= options_.prefetch; }
  size_t held() const { return waiting_.size() + unsettled_.size(); }
  // Takes back what it holds beyond its prefetch and was offered by `limit`.
  std::vector<WorkPtr> TakeExcess(TimePoint limit);
  void Announce();

  // From the stream.
  void Resume() { flush_.Schedule(); }

  // From the application. These give null for an id that is stale.
  WorkPtr Take(uint64_t id);
  Work* Find(uint64_t id);
  // Acks the delivery on success, and otherwise leaves it with the application.
  Done WhenAnswered(uint64_t id);
  // No more deliveries. The stream ends with `status` once all are settled.
  void Stop(absl::Status status);
  // The stream ends now.
  void End(absl::Status status);

  const std::string& id() const { return id_; }
  Dispatcher& dispatcher() const { return *dispatcher_; }
  void Describe(v1::ConsumerStatus& status) const;

 private:
  void Flush();
  // How many of `waiting_` should be sent now.
  size_t Sendable();
  // When `ready` deliveries should go, if no more come.
  TimePoint GroupUntil(size_t ready, TimePoint now);
  void Ship(size_t count);
  void ArmTimeout();
  void OnTimeout();
  void ReturnWaiting();
  void Release();

  const std::shared_ptr<Dispatcher> dispatcher_;
  const Options options_;
  DeliverySink& sink_;
  const std::string id_;
  std::shared_ptr<WorkPool> pool_;

  bool announced_;
  bool started_ = false;
  // The queue's name, as the stream knows it.
  std::optional<std::string> told_queue_;
  std::optional<absl::Status> stopping_;
  bool ended_ = false;

  std::deque<WorkPtr> waiting_;
  // By id, so oldest first.
  absl::btree_map<uint64_t, WorkPtr> unsettled_;
  std::vector<uint64_t> revoked_;
  uint64_t last_id_ = 0;

  FloodGauge flood_;
  // Whether the next response has been waiting for more of a flood.
  bool awaited_flood_ = false;
  Timer grouping_;
  Timer timeout_;
  DeferredTask flush_;
  Lifetime lifetime_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_CONSUMER_H_
