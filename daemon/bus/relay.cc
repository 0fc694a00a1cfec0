#include "daemon/bus/relay.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/bus/copy_store.h"
#include "daemon/model/helper_queues.h"

namespace sidehare {
namespace {

constexpr Backoff kHoldBackoff = {.delay = std::chrono::milliseconds(100)};
constexpr Duration kPostponement = std::chrono::seconds(4);

}  // namespace

Relay::Relay(Bus& bus, Endpoint& endpoint)
    : bus_(bus),
      endpoint_(endpoint),
      subscription_(
          endpoint.transport->Subscribe({.background = true}, *this)) {}

SubscriptionPlan Relay::Plan(uint64_t /*connection*/) {
  v1::Queue due = DueQueue(bus_.config().name_space);
  SubscriptionPlan plan = {.queue = due.name()};
  if (endpoint_.config.auto_setup) *plan.topology.add_queues() = std::move(due);
  return plan;
}

void Relay::OnLive(const std::string& /*queue*/) { problem_.clear(); }

void Relay::OnInterrupted(const absl::Status& why) {
  problem_ = absl::IsUnavailable(why) ? "" : std::string(why.message());
  parcels_.clear();
}

void Relay::OnDelivery(Inbound inbound) {
  auto parcel = std::make_shared<Parcel>(bus_.loop());
  parcels_[inbound.tag] = parcel;
  parcel->inbound = std::move(inbound);
  if (auto stamp = OpenCopy(*endpoint_.transport, parcel->inbound.content);
      stamp.ok()) {
    parcel->stamp =
        stamp->value_or(Stamp{.exchange = parcel->inbound.exchange,
                              .routing_key = parcel->inbound.routing_key});
  }
  Move(parcel);
}

void Relay::Move(const ParcelPtr& parcel) {
  CopyStore& copies = *endpoint_.copies;
  const Content& content = parcel->inbound.content;
  if (!parcel->stamp) return copies.WaitUntouched(content, Finish(parcel));
  const Stamp& stamp = *parcel->stamp;
  if (stamp.due == 0) {
    return Park(parcel, "it was in the due queue without a due time");
  }
  if (stamp.due > UnixMillisNow()) {
    return copies.Wait(content, stamp, copies.DefaultDeadline(),
                       Finish(parcel));
  }
  copies.Release(content, stamp, [this, parcel](const absl::Status& status) {
    if (status.ok() || !Holds(*parcel)) return Finish(parcel)(status);
    if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status)) {
      return Postpone(parcel);
    }
    Park(parcel, absl::StrCat(absl::IsFailedPrecondition(status)
                                  ? "unroutable when due: "
                                  : "refused when due: ",
                              status.message()));
  });
}

void Relay::Park(const ParcelPtr& parcel, absl::string_view reason) {
  Stamp stamp = *parcel->stamp;
  // The attempt that it was waiting for never took place.
  if (stamp.attempt > 0) --stamp.attempt;
  stamp.reason = stamp.reason.empty()
                     ? std::string(reason)
                     : absl::StrCat(reason, "; before that: ", stamp.reason);
  endpoint_.copies->Park(
      parcel->inbound.content, std::move(stamp),
      [this, parcel](const absl::Status& status) {
        if (status.ok() || !Holds(*parcel) || parcel->stamp->due == 0) {
          return Finish(parcel)(status);
        }
        Postpone(parcel);
      });
}

// Held here, enough such messages would fill the prefetch and stop the rest.
void Relay::Postpone(const ParcelPtr& parcel) {
  CopyStore& copies = *endpoint_.copies;
  Stamp stamp = *parcel->stamp;
  stamp.due = CopyStore::DueAfter(kPostponement);
  copies.Wait(parcel->inbound.content, std::move(stamp),
              copies.DefaultDeadline(), Finish(parcel));
}

Done Relay::Finish(ParcelPtr parcel) {
  return [this, parcel = std::move(parcel)](const absl::Status& status) {
    if (!Holds(*parcel)) return;
    const uint64_t tag = parcel->inbound.tag;
    if (status.ok()) {
      subscription_->Settle(tag, Settlement::kAck);
      parcels_.erase(tag);
      return;
    }
    parcel->retry.After(kHoldBackoff.After(++parcel->failures), [this, tag] {
      if (const auto held = parcels_.find(tag); held != parcels_.end()) {
        Move(ParcelPtr(held->second));
      }
    });
  };
}

bool Relay::Holds(const Parcel& parcel) const {
  return parcels_.contains(parcel.inbound.tag);
}

}  // namespace sidehare
