#ifndef SIDEHARE_SRC_SUBSCRIPTION_H_
#define SIDEHARE_SRC_SUBSCRIPTION_H_

#include <atomic>
#include <cstdint>
#include <exception>
#include <latch>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "sidehare/consumer.h"
#include "src/connection.h"
#include "src/lanes.h"
#include "src/receiver.h"

namespace sidehare::client {

// Runs a handler over a receiver's deliveries.
template <typename D>
class Workers final : public Subscription {
 public:
  // What a handler's exception comes to, given its text.
  using OnThrow = Outcome (*)(const std::string&);

  Workers(std::shared_ptr<Connection> connection,
          std::shared_ptr<Inbox<D>> receiver, uint32_t count,
          Handler<D> handler, OnThrow on_throw)
      : connection_(std::move(connection)),
        receiver_(std::move(receiver)),
        handler_(std::move(handler)),
        on_throw_(on_throw),
        working_(count) {
    threads_.reserve(count);
    while (threads_.size() < count) threads_.emplace_back([this] { Work(); });
  }

  ~Workers() override {
    Stop();
    for (std::thread& thread : threads_) thread.join();
  }

  void Stop() override { receiver_->Stop(); }

  absl::Status Wait() override {
    finished_.wait();
    return receiver_->status();
  }

 private:
  void Work() {
    for (Received<D>& received : *receiver_) {
      handled_sync_type = receiver_->sync_type();
      Settle(received, Handle(received.delivery));
    }
    if (--working_ > 0) return;
    receiver_->Close();
    if (const absl::Status status = receiver_->status(); !status.ok()) {
      connection_->Log("a consumer has ended", status.message());
    }
    finished_.count_down();
  }

  Outcome Handle(const D& delivery) {
    std::string text;
    try {
      return handler_(delivery);
    } catch (const std::exception& exception) {
      text = exception.what();
    } catch (...) {
      text = "an exception that is not a std::exception";
    }
    connection_->Log("a handler threw", text);
    return on_throw_(text);
  }

  void Settle(Received<D>& received, const Outcome& outcome) {
    const absl::Status status = received.receipt.Settle(outcome);
    if (status.ok()) return;
    connection_->Log("cannot settle a delivery", status.message());
    if (absl::IsFailedPrecondition(status) && StreamOffset(received.delivery)) {
      // A stream queue refuses nacks and keeps its messages anyway. Left
      // unsettled, this one would use up the prefetch.
      received.receipt.Ack();
    } else {
      // A requeue would only come straight back to the same refusal.
      received.receipt.Settle(status).IgnoreError();
    }
  }

  const std::shared_ptr<Connection> connection_;
  const std::shared_ptr<Inbox<D>> receiver_;
  const Handler<D> handler_;
  const OnThrow on_throw_;
  std::atomic<uint32_t> working_;
  std::latch finished_{1};
  std::vector<std::thread> threads_;
};

}  // namespace sidehare::client

#endif  // SIDEHARE_SRC_SUBSCRIPTION_H_
