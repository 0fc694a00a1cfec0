#include "daemon/patterns/failure_policy.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/log.h"
#include "daemon/bus/publish.h"
#include "daemon/patterns/discard.h"
#include "daemon/patterns/headers.h"
#include "daemon/patterns/reply.h"
#include "daemon/patterns/topology.h"
#include "daemon/wire/properties.h"

namespace sidehare {
namespace {

using std::chrono::milliseconds;

// A full stream will soon have room, and must not then stand idle.
constexpr Duration kWaitForRoom = milliseconds(500);

// About as long as it has waited already: 250 ms to 8 s, each one wait queue.
Duration WaitForListener(Duration waited) {
  constexpr Duration kShortest = milliseconds(250);
  const auto times = std::clamp<int64_t>(waited / kShortest, 1, 32);
  return kShortest * std::bit_floor(static_cast<uint32_t>(times));
}

}  // namespace

v1::Message PropertiesOf(const Work& work) {
  v1::Message message;
  DecodeProperties(work.inbound.content.properties, message).IgnoreError();
  return message;
}

uint32_t FailurePolicy::Attempt(const Work& work,
                                const v1::Message& message) const {
  return work.attempt + CountRejections(message, dispatcher_.queue());
}

void FailurePolicy::Fail(WorkPtr work, const Failure& failure,
                         Receipt receipt) {
  const ReactiveCommonsConfig& config = context_.config;
  Settler& settler = dispatcher_.settler();
  if (failure.action == v1::NACK_ACTION_REQUEUE) {
    return settler.Return(std::move(work));
  }
  if (failure.action != v1::NACK_ACTION_RETRY ||
      Attempt(*work, PropertiesOf(*work)) > config.max_retries) {
    return GiveUp(std::move(work), failure, std::move(receipt));
  }
  // Private queues have no DLQ, and a DLQ has only one delay.
  if (config.dlq_retry && kind_ != v1::PATTERN_KIND_NOTIFICATION &&
      !failure.delay) {
    ++context_.endpoint.counters.retried;
    return dispatcher_.subscription().Settle(work->inbound.tag,
                                             Settlement::kDiscard);
  }
  Stamp stamp = PrepareCopy(*work, failure.reason);
  ++stamp.attempt;
  settler.Retry(std::move(work), std::move(stamp),
                failure.delay.value_or(config.retry_delay), std::move(receipt));
}

void FailurePolicy::Postpone(WorkPtr work, Obstacle obstacle) {
  const bool full = obstacle == Obstacle::kListenerFull;
  const int64_t now = UnixMillisNow();
  const int64_t since =
      work->unhandled_since == 0 ? now : std::min(work->unhandled_since, now);
  const Duration timeout = context_.config.unhandled_timeout;
  if (now - since >= CeilMillis(timeout)) {
    const Failure failure = {
        v1::NACK_ACTION_PARK,
        absl::StrCat(full ? "its listener had no room for it"
                          : "nobody listened for its name",
                     " within the unhandled_timeout of ",
                     FormatDuration(timeout))};
    return GiveUp(std::move(work), failure, nullptr);
  }
  const Duration waited = milliseconds(now - since);
  Stamp stamp = PrepareCopy(*work, "");
  stamp.unhandled_since = since;
  dispatcher_.settler().Retry(
      std::move(work), std::move(stamp),
      std::min(full ? kWaitForRoom : WaitForListener(waited), timeout - waited),
      nullptr);
}

Stamp FailurePolicy::PrepareCopy(Work& work, std::string reason) const {
  if (const uint32_t attempt = Attempt(work, PropertiesOf(work));
      std::exchange(work.attempt, attempt) != attempt) {
    Content& content = work.inbound.content;
    content = WithoutBrokerHistory(std::move(content));
  }
  Stamp stamp = dispatcher_.settler().StampFor(work, std::move(reason));
  // A Java instance finds an event's handler by its routing key.
  if (kind_ == v1::PATTERN_KIND_EVENT) {
    stamp.target_exchange = EventReturnExchange(context_.config);
    stamp.target_key = work.inbound.routing_key;
  }
  return stamp;
}

void FailurePolicy::GiveUp(WorkPtr work, const Failure& failure,
                           Receipt receipt) {
  if (kind_ == v1::PATTERN_KIND_QUERY) SendErrorReply(*work, failure.reason);
  dispatcher_.settler().Persist(
      std::move(work),
      [this](const Work& held, Done done) {
        SendDiscardEvent(held, std::move(done));
      },
      [this, failure](WorkPtr held, Receipt rest) {
        if (failure.action == v1::NACK_ACTION_DISCARD) {
          // Rejected, it would come back through the DLQ.
          ++context_.endpoint.counters.discarded;
          return dispatcher_.subscription().Settle(held->inbound.tag,
                                                   Settlement::kAck);
        }
        Stamp stamp = PrepareCopy(*held, failure.reason);
        dispatcher_.settler().Park(std::move(held), std::move(stamp),
                                   std::move(rest));
      },
      std::move(receipt));
}

// If this is lost, the caller times out, as it would with a Java server.
void FailurePolicy::SendErrorReply(const Work& work,
                                   const std::string& reason) {
  const absl::StatusOr<ReplyAddress> address =
      ReadReplyAddress(PropertiesOf(work));
  if (!address.ok() || !address->UnderstandsErrors()) return;
  const ReactiveCommonsConfig& config = context_.config;
  Publish(context_.bus,
          context_.Addressed(
              WriteErrorReply(
                  config.app_name, *address,
                  reason.empty() ? "the handler gave up on it" : reason),
              config.global_reply_exchange, address->reply_id),
          {}, [](const absl::StatusOr<std::string>&) {});
}

void FailurePolicy::SendDiscardEvent(const Work& work, Done done) {
  v1::Message original = PropertiesOf(work);
  original.set_body(work.inbound.content.body);
  std::optional<DiscardEvent> event = MakeDiscardEvent(
      context_.config.app_name, work.inbound.routing_key, original);
  if (!event) return done(absl::OkStatus());
  Publish(
      context_.bus,
      context_.Addressed(std::move(event->message),
                         context_.config.domain_events_exchange, event->name),
      {},
      [name = event->name, done = std::move(done)](
          const absl::StatusOr<std::string>& result) mutable {
        const absl::Status& status = result.status();
        if (status.ok() || absl::IsUnavailable(status) ||
            absl::IsDeadlineExceeded(status)) {
          return done(status);
        }
        // A refusal may last, and must not keep the message from parking.
        Log(LogLevel::kWarn, "cannot publish a discard event",
            {{"name", name}, {"error", status.message()}});
        done(absl::OkStatus());
      });
}

}  // namespace sidehare
