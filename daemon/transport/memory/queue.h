#ifndef SIDEHARE_DAEMON_TRANSPORT_MEMORY_QUEUE_H_
#define SIDEHARE_DAEMON_TRANSPORT_MEMORY_QUEUE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "daemon/base/event_loop.h"
#include "daemon/transport/memory/dead_letter.h"
#include "daemon/transport/memory/queue_rules.h"
#include "daemon/transport/memory/store.h"
#include "daemon/transport/transport.h"

namespace sidehare::memory {

// A message in one queue.
struct Entry {
  std::shared_ptr<const Message> message;
  // Counts up within the queue. In a stream, it is the offset.
  uint64_t sequence = 0;
  TimePoint expiry = TimePoint::max();
  // How often a consumer gave it back.
  uint64_t returns = 0;
  ByteBudget::Lease stored;
};

// A queue's view of a subscription. None of these calls a queue.
class Consumer {
 public:
  virtual ~Consumer() = default;

  virtual bool HasRoomFor(const Message& message) = 0;
  virtual void Take(Entry entry) = 0;
  virtual void OnQueueDeleted() = 0;
};

// What a queue needs of the broker around it.
class QueueHost {
 public:
  virtual ~QueueHost() = default;

  // With `all_or_none`, returns false and does nothing unless there are queues
  // for it and all of them have room.
  virtual bool Forward(DeadLetter letter, bool all_or_none) = 0;
  // May destroy the queue.
  virtual void Remove(const std::string& queue) = 0;
};

// What all types of queue share: their consumers and their life cycle.
class Queue {
 public:
  Queue(EventLoop& loop, QueueHost& host, std::string name, QueueRules rules);
  virtual ~Queue() = default;

  const std::string& name() const { return name_; }
  const QueueRules& rules() const { return rules_; }
  size_t consumer_count() const { return consumers_.size(); }

  // For each declaration after the first. Also starts x-expires anew.
  void Redeclare(QueueRules rules);

  absl::Status AddConsumer(Consumer& consumer, const SubscribeOptions& options);
  // An auto-delete queue goes with its last consumer.
  void RemoveConsumer(Consumer& consumer);

  // Has Dispatch called soon, for a consumer that may have room again.
  void Wake() { dispatch_.Schedule(); }

  // The last call that a queue gets.
  virtual void OnDeleted();

  // Messages that wait for a consumer.
  virtual uint64_t size() const = 0;
  virtual bool HasRoomFor(const Message& message) const = 0;
  // Returns false if it has no room.
  virtual bool Push(std::shared_ptr<const Message> message,
                    ByteBudget::Lease stored) = 0;
  virtual absl::StatusOr<uint64_t> Purge() = 0;

  // For an entry that a consumer took, and has not acked.
  virtual void Requeue(Entry entry, bool was_delivered) = 0;
  virtual void Discard(Entry entry) = 0;

 protected:
  struct Seat {
    Consumer* consumer;
    int64_t priority = 0;
    bool exclusive = false;
    // In a stream, the offset of the next message to read.
    uint64_t offset = 0;
  };

  // Hands out what consumers have room for, and drops what has expired.
  virtual void Dispatch() = 0;
  // Fills in `seat` from the consumer's arguments, or refuses them.
  virtual absl::Status Prepare(const SubscribeOptions& options,
                               Seat& seat) const = 0;

  // Has Dispatch called no later than `when`.
  void DispatchBy(TimePoint when);
  TimePoint ExpiryOf(std::optional<Duration> own_ttl) const;

  QueueHost& host() { return host_; }
  // Highest priority first, except that a single active consumer stays first.
  std::vector<Seat>& consumers() { return consumers_; }

 private:
  void WatchForDisuse();

  QueueHost& host_;
  const std::string name_;
  QueueRules rules_;
  std::vector<Seat> consumers_;
  DeferredTask dispatch_;
  Timer dispatch_timer_;
  Timer disuse_timer_;
};

// A classic or quorum queue.
std::unique_ptr<Queue> NewWorkQueue(EventLoop& loop, QueueHost& host,
                                    std::string name, QueueRules rules);
std::unique_ptr<Queue> NewStreamQueue(EventLoop& loop, QueueHost& host,
                                      std::string name, QueueRules rules);

}  // namespace sidehare::memory

#endif  // SIDEHARE_DAEMON_TRANSPORT_MEMORY_QUEUE_H_
