#ifndef SIDEHARE_DAEMON_BUS_RELAY_H_
#define SIDEHARE_DAEMON_BUS_RELAY_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "daemon/bus/bus.h"
#include "daemon/bus/stamp.h"

namespace sidehare {

// Consumes the namespace's due queue, and moves each message on: to another
// wait, to its target, or to where it is parked. A message is acked only when
// its next copy is confirmed. No handler or middleware sees any of them.
class Relay : private Subscriber {
 public:
  Relay(Bus& bus, Endpoint& endpoint);

  void Stop() { subscription_->Cancel(); }

  // Why it is not consuming, if the broker has refused it; else empty.
  const std::string& problem() const { return problem_; }
  // That matters only to a daemon that has needed the relay meanwhile.
  void NoteMissed() { missed_ = !problem_.empty(); }
  bool missed() const { return missed_ && !problem_.empty(); }

 private:
  struct Parcel {
    explicit Parcel(EventLoop& loop) : retry(loop) {}

    Inbound inbound;
    // Empty if it is of an unknown version.
    std::optional<Stamp> stamp;
    uint32_t failures = 0;
    Timer retry;
  };
  using ParcelPtr = std::shared_ptr<Parcel>;

  SubscriptionPlan Plan(uint64_t connection) override;
  void OnLive(const std::string& queue) override;
  void OnDelivery(Inbound inbound) override;
  void OnInterrupted(const absl::Status& why) override;

  void Move(const ParcelPtr& parcel);
  void Park(const ParcelPtr& parcel, absl::string_view reason);
  void Postpone(const ParcelPtr& parcel);
  // Acks on success, and otherwise holds the message and tries again.
  Done Finish(ParcelPtr parcel);
  bool Holds(const Parcel& parcel) const;

  Bus& bus_;
  Endpoint& endpoint_;
  std::string problem_;
  bool missed_ = false;
  // By tag.
  absl::flat_hash_map<uint64_t, ParcelPtr> parcels_;
  std::unique_ptr<Subscription> subscription_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_RELAY_H_
