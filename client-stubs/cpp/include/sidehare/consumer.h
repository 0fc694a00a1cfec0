#ifndef SIDEHARE_CONSUMER_H_
#define SIDEHARE_CONSUMER_H_

#include <concepts>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "sidehare/options.h"
#include "sidehare/v1/messaging.pb.h"

// In this file D is v1::Delivery, or v1::Incoming for the four patterns.
namespace sidehare::client {

// What is to become of a delivery. NackAction in messaging.proto says what each
// one does.
class Outcome {
 public:
  using Call = std::variant<std::monostate, v1::NackRequest, v1::ReplyRequest>;

  static Outcome Ack() { return Outcome(Call()); }
  // Without `delay`, the queue's retry strategy gives it.
  static Outcome Retry(const std::string& reason,
                       std::optional<Duration> delay = std::nullopt);
  static Outcome Requeue();
  static Outcome Park(const std::string& reason);
  static Outcome Discard();
  // These two answer a request or a query, and ack it.
  static Outcome Reply(v1::Message reply);
  static Outcome ReplyError(const std::string& error);

  // OK acks; an error retries, with its message as the reason.
  Outcome(const absl::Status& status);  // NOLINT(google-explicit-constructor)

  // Without its ids; std::monostate for an ack.
  const Call& call() const { return call_; }

 private:
  explicit Outcome(Call call) : call_(std::move(call)) {}

  Call call_;
};

class Settler;

// The duty to settle one delivery. If it is destroyed first, the delivery is
// requeued. It may move to another thread, and outlive its receiver.
class Receipt {
 public:
  // The stream that a delivery came on.
  struct Origin {
    std::shared_ptr<Settler> settler;
    std::string consumer_id;
  };

  // A null `origin` leaves nothing to settle, as with `auto_ack`.
  Receipt(std::shared_ptr<const Origin> origin, uint64_t delivery_id)
      : origin_(std::move(origin)), delivery_id_(delivery_id) {}
  Receipt(Receipt&&) noexcept = default;
  Receipt& operator=(Receipt&& other) noexcept;
  ~Receipt();

  // Returns at once; acks are sent in batches.
  void Ack();

  // Any outcome but an ack waits for the daemon, and after an error can be
  // followed by another. Settling what is settled or revoked does nothing.
  absl::Status Settle(const Outcome& outcome);

 private:
  std::shared_ptr<const Origin> origin_;
  uint64_t delivery_id_;
};

template <typename D>
struct Received {
  D delivery;
  Receipt receipt;
};

// A consumer that is read by hand, with Next or a range-based for. Its stream
// is reopened when the daemon restarts. Thread-safe.
template <typename D>
class Receiver {
 public:
  class Iterator {
   public:
    using value_type = Received<D>;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Receiver& receiver) : receiver_(&receiver) { ++*this; }

    Received<D>& operator*() const { return *current_; }
    Iterator& operator++() {
      current_.reset();
      current_ = receiver_->Next(std::nullopt);
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return !current_; }

   private:
    Receiver* receiver_;
    mutable std::optional<Received<D>> current_;
  };

  // Closes.
  virtual ~Receiver() = default;

  // The oldest delivery that has not been revoked. Nothing once `timeout` has
  // passed, or done() holds.
  virtual std::optional<Received<D>> Next(std::optional<Duration> timeout) = 0;

  // Whether the daemon has this consumer now.
  virtual bool live() const = 0;
  // The queue's name, once live; of use when it is generated.
  virtual std::string queue() const = 0;
  // Whether Next will never give another delivery.
  virtual bool done() const = 0;
  // Why, if the daemon refused the consumer.
  virtual absl::Status status() const = 0;

  // Ends the deliveries. What Next has given can still be settled, and the rest
  // goes back to the queue; with `auto_ack`, Next still gives the rest.
  virtual void Stop() = 0;
  // Stops, sends the last acks and ends the stream, which requeues whatever is
  // unsettled.
  virtual void Close() = 0;

  Iterator begin() { return Iterator(*this); }
  std::default_sentinel_t end() { return {}; }
};

// Wraps a function of `const D&` that returns void (which acks), absl::Status
// or Outcome. An exception is logged and retried, with its text as the reason.
template <typename D>
class Handler {
 public:
  template <std::invocable<const D&> F>
    requires(!std::same_as<F, Handler>)
  Handler(F function)  // NOLINT(google-explicit-constructor)
      : function_([function = std::move(function)](
                      const D& delivery) mutable -> Outcome {
          if constexpr (std::is_void_v<std::invoke_result_t<F&, const D&>>) {
            function(delivery);
            return Outcome::Ack();
          } else {
            return function(delivery);
          }
        }) {}

  Outcome operator()(const D& delivery) const { return function_(delivery); }

 private:
  std::function<Outcome(const D&)> function_;
};

// A consumer whose handler runs on threads of its own. Thread-safe.
class Subscription {
 public:
  // Stops and waits, so its own handler must not destroy it.
  virtual ~Subscription() = default;

  // Starts no more handlers. A handler may call this.
  virtual void Stop() = 0;

  // Waits until it has stopped and the last handler's outcome is sent. An error
  // means that the daemon refused the consumer.
  virtual absl::Status Wait() = 0;
};

}  // namespace sidehare::client

#endif  // SIDEHARE_CONSUMER_H_
