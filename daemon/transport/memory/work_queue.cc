#include <algorithm>
#include <list>
#include <map>
#include <utility>

#include "daemon/base/text.h"
#include "daemon/transport/memory/queue.h"

namespace sidehare::memory {
namespace {

constexpr Duration kDeadLetterRetry = std::chrono::milliseconds(250);
// So that a queue whose messages all expire at once does not hold the loop.
constexpr size_t kDeadLettersPerTurn = 256;

class WorkQueue final : public Queue {
 public:
  WorkQueue(EventLoop& loop, QueueHost& host, std::string name,
            QueueRules rules)
      : Queue(loop, host, std::move(name), std::move(rules)),
        forward_timer_(loop) {}

  uint64_t size() const override { return ready_.size(); }

  bool HasRoomFor(const Message& message) const override {
    return rules().overflow == QueueRules::Overflow::kDropHead ||
           (ready_.size() < rules().max_length &&
            ready_bytes_ + message.content.body.size() <= rules().max_bytes);
  }

  bool Push(std::shared_ptr<const Message> message,
            ByteBudget::Lease stored) override {
    const TimePoint expiry = ExpiryOf(message->ttl);
    Entry entry = {.message = std::move(message),
                   .sequence = next_sequence_++,
                   .expiry = expiry,
                   .stored = std::move(stored)};
    // A waiting consumer gets it whatever the limits, also with a TTL of 0.
    Dispatch();
    if (ready_.empty()) {
      if (Consumer* consumer = NextConsumer(*entry.message)) {
        consumer->Take(std::move(entry));
        return true;
      }
    }
    if (!HasRoomFor(*entry.message)) {
      if (rules().overflow == QueueRules::Overflow::kRejectAndDeadLetter) {
        Bury(std::move(entry), kQueueFull);
      }
      return false;
    }
    Insert(std::move(entry));
    Dispatch();
    return true;
  }

  absl::StatusOr<uint64_t> Purge() override {
    ready_bytes_ = 0;
    return std::exchange(ready_, {}).size();
  }

  void Requeue(Entry entry, bool was_delivered) override {
    if (was_delivered && ++entry.returns > rules().delivery_limit) {
      Bury(std::move(entry), kDeliveryLimit);
    } else {
      Insert(std::move(entry));
      Wake();
    }
  }

  void Discard(Entry entry) override { Bury(std::move(entry), kRejected); }

  void OnDeleted() override {
    Queue::OnDeleted();
    ForwardDead(dead_.size());
  }

 private:
  struct Dead {
    Entry entry;
    absl::string_view reason;
  };

  absl::Status Prepare(const SubscribeOptions& options,
                       Seat& seat) const override {
    for (const auto& [argument, value] : options.arguments) {
      const std::optional<int64_t> number = AsInteger(value);
      if (argument != "x-priority" || !number) {
        return UnsupportedArgument("consumer of " + Quoted(name()), argument);
      }
      seat.priority = *number;
    }
    return absl::OkStatus();
  }

  // As in RabbitMQ, only the message at the head expires.
  void Dispatch() override {
    while (!ready_.empty()) {
      const Entry& head = ready_.begin()->second;
      if (head.expiry != TimePoint::max() && head.expiry <= Now()) {
        Bury(PopHead(), kExpired);
      } else if (Consumer* consumer = NextConsumer(*head.message)) {
        consumer->Take(PopHead());
      } else if (MustDropHead()) {
        Bury(PopHead(), kQueueFull);
      } else {
        DispatchBy(head.expiry);
        return;
      }
    }
  }

  bool MustDropHead() const {
    return rules().overflow == QueueRules::Overflow::kDropHead &&
           (ready_.size() > rules().max_length ||
            ready_bytes_ > rules().max_bytes);
  }

  // The first that has room, which then goes behind its equals.
  Consumer* NextConsumer(const Message& message) {
    std::vector<Seat>& seats = consumers();
    for (auto seat = seats.begin(); seat != seats.end(); ++seat) {
      Consumer* consumer = seat->consumer;
      const bool has_room = consumer->HasRoomFor(message);
      if (rules().single_active_consumer) return has_room ? consumer : nullptr;
      if (!has_room) continue;
      std::rotate(
          seat, seat + 1,
          std::partition_point(seat, seats.end(), [&](const Seat& other) {
            return other.priority == seat->priority;
          }));
      return consumer;
    }
    return nullptr;
  }

  void Insert(Entry entry) {
    ready_bytes_ += entry.message->content.body.size();
    const Position position = {
        -std::min(entry.message->priority, rules().max_priority),
        entry.sequence};
    ready_.emplace_hint(ready_.end(), position, std::move(entry));
  }

  Entry PopHead() {
    Entry head = std::move(ready_.extract(ready_.begin()).mapped());
    ready_bytes_ -= head.message->content.body.size();
    return head;
  }

  // It is forwarded later, so that no queue is entered while it is at work.
  void Bury(Entry entry, absl::string_view reason) {
    if (!rules().dead_letter_exchange) return;
    dead_.push_back({std::move(entry), reason});
    if (!forward_timer_.pending()) ForwardAfter(Duration::zero());
  }

  void ForwardAfter(Duration delay) {
    forward_timer_.After(delay, [this] {
      const size_t count = std::min(dead_.size(), kDeadLettersPerTurn);
      const bool progressed = ForwardDead(count);
      if (dead_.empty()) return;
      ForwardAfter(progressed ? Duration::zero() : kDeadLetterRetry);
    });
  }

  // Tries the first `count`. With at-least-once, those that no queue takes stay
  // for another try. Returns whether any left.
  bool ForwardDead(size_t count) {
    bool progressed = false;
    for (; count > 0; --count) {
      Dead dead = std::move(dead_.front());
      dead_.pop_front();
      if (host().Forward({*dead.entry.message, name(), rules(), dead.reason},
                         rules().dead_letter_at_least_once)) {
        progressed = true;
      } else {
        dead_.push_back(std::move(dead));
      }
    }
    return progressed;
  }

  // The negated priority, and the sequence.
  using Position = std::pair<int, uint64_t>;
  std::map<Position, Entry> ready_;
  // Of bodies only, as x-max-length-bytes counts.
  uint64_t ready_bytes_ = 0;
  uint64_t next_sequence_ = 0;
  std::list<Dead> dead_;
  Timer forward_timer_;
};

}  // namespace

std::unique_ptr<Queue> NewWorkQueue(EventLoop& loop, QueueHost& host,
                                    std::string name, QueueRules rules) {
  return std::make_unique<WorkQueue>(loop, host, std::move(name),
                                     std::move(rules));
}

}  // namespace sidehare::memory
