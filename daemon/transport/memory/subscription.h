#ifndef SIDEHARE_DAEMON_TRANSPORT_MEMORY_SUBSCRIPTION_H_
#define SIDEHARE_DAEMON_TRANSPORT_MEMORY_SUBSCRIPTION_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "daemon/transport/memory/broker.h"
#include "daemon/transport/memory/declarations.h"
#include "daemon/transport/transport.h"

namespace sidehare::memory {

class MemorySubscription;

// What the subscriptions of one transport share.
struct SubscriptionContext {
  EventLoop& loop;
  Broker& broker;
  Declarations& declarations;
  ByteBudget& unsettled;
  // Scheduled when a refused subscription or declaration may now succeed.
  DeferredTask& retry_refused;
  // Those whose last start was refused, by id.
  std::map<uint64_t, MemorySubscription*> refused;
  uint64_t last_id = 0;
};

// Stands between a queue, which hands over messages in the middle of any call,
// and a Subscriber, which may be called only from the loop.
class MemorySubscription final : public Subscription, private Consumer {
 public:
  MemorySubscription(SubscriptionContext& context, SubscribeOptions options,
                     Subscriber& subscriber);
  ~MemorySubscription() override;

  void Settle(uint64_t tag, Settlement settlement,
              absl::string_view reason) override;
  void Cancel() override;
  void Redeclare(Done done) override;
  void SetPrefetch(uint32_t prefetch) override;
  bool reads_stream() const override { return type_ == QueueType::kStream; }

  // For one that was refused.
  void RetrySoon() { StartAfter(Duration::zero()); }
  // Not OK if it keeps the transport from being ready.
  absl::Status TopologyProblem() const;

 private:
  struct Outgoing {
    Entry entry;
    ByteBudget::Lease lease;
  };

  bool HasRoomFor(const Message& message) override;
  void Take(Entry entry) override;
  void OnQueueDeleted() override;

  void StartAfter(Duration delay);
  void Start();
  absl::Status Attach();
  absl::Status DeclarePlan(const SubscriptionPlan& plan);
  void RunRedeclare();

  void Deliver();
  Inbound ToInbound(Outgoing& outgoing);
  // Takes all that is unsettled, to requeue it or to drop it.
  std::vector<Entry> TakeUnsettled();
  void WakeQueue();

  SubscriptionContext& context_;
  SubscribeOptions options_;
  Subscriber& subscriber_;
  const uint64_t id_;

  std::weak_ptr<Queue> queue_;
  QueueType type_ = QueueType::kClassic;
  bool live_ = false;
  bool cancelled_ = false;
  // What the subscriber is to hear before the next start.
  absl::Status interruption_;
  absl::Status topology_status_;

  // Taken from the queue, and not yet shown to the subscriber.
  std::deque<Outgoing> outbox_;
  std::map<uint64_t, Entry> unsettled_;
  uint64_t last_tag_ = 0;
  std::vector<Done> redeclarations_;

  DeferredTask deliver_;
  DeferredTask redeclare_;
  Timer start_timer_;
  Timer budget_timer_;
};

}  // namespace sidehare::memory

#endif  // SIDEHARE_DAEMON_TRANSPORT_MEMORY_SUBSCRIPTION_H_
