#include "daemon/bus/settler.h"

#include <algorithm>
#include <utility>

#include "daemon/base/log.h"
#include "daemon/bus/copy_store.h"
#include "daemon/bus/dispatcher.h"
#include "daemon/bus/relay.h"

namespace sidehare {
namespace {

constexpr Backoff kHoldBackoff = {.delay = std::chrono::milliseconds(100),
                                  .max_delay = std::chrono::seconds(5)};

}  // namespace

struct Settler::Job {
  explicit Job(EventLoop& loop) : timer(loop) {}

  WorkPtr work;
  absl::AnyInvocable<void(const Work&, Done)> step;
  absl::AnyInvocable<void(WorkPtr, Receipt)> next;
  Receipt receipt;
  uint32_t failures = 0;
  Timer timer;
};

void Settler::Ack(WorkPtr work) {
  ++dispatcher_.endpoint().counters.acked;
  Settle(*work, Settlement::kAck);
}

void Settler::Return(WorkPtr work) {
  if (dispatcher_.subscription().reads_stream()) return;
  ++dispatcher_.endpoint().counters.requeued;
  Settle(*work, Settlement::kRequeue, "the consumer went away");
}

void Settler::Discard(WorkPtr work) {
  ++dispatcher_.endpoint().counters.discarded;
  Settle(*work, dispatcher_.subscription().reads_stream()
                    ? Settlement::kAck
                    : Settlement::kDiscard);
}

void Settler::Fail(WorkPtr work, const Failure& failure,
                   const RetryStrategy& strategy, Receipt receipt) {
  // The publisher is waiting, and decides.
  if (dispatcher_.endpoint().is_sync()) {
    return Settle(*work, Settlement::kDiscard, failure.reason);
  }
  if (failure.action == v1::NACK_ACTION_REQUEUE) return Return(std::move(work));
  const bool parks = failure.action == v1::NACK_ACTION_PARK;
  const bool exhausted = work->attempt > strategy.max_retries;
  if (failure.action == v1::NACK_ACTION_DISCARD ||
      (!parks && exhausted && strategy.discard_when_exhausted)) {
    return Discard(std::move(work));
  }
  Stamp stamp = StampFor(*work, failure.reason);
  if (parks || exhausted) {
    return Park(std::move(work), std::move(stamp), std::move(receipt));
  }
  const Duration delay =
      failure.delay.value_or(strategy.backoff.After(stamp.attempt));
  ++stamp.attempt;
  Retry(std::move(work), std::move(stamp), delay, std::move(receipt));
}

Stamp Settler::StampFor(const Work& work, std::string reason) const {
  return {.exchange = work.inbound.exchange,
          .routing_key = work.inbound.routing_key,
          .target_key = dispatcher_.queue(),
          .transport = dispatcher_.endpoint().config.name,
          .queue = dispatcher_.queue(),
          .temporary = IsTemporary(dispatcher_.definition()),
          .attempt = work.attempt,
          .reason = std::move(reason)};
}

void Settler::Retry(WorkPtr work, Stamp stamp, Duration delay,
                    Receipt receipt) {
  Endpoint& endpoint = dispatcher_.endpoint();
  if (stamp.attempt > work->attempt) ++endpoint.counters.retried;
  stamp.due = CopyStore::DueAfter(delay);
  // A copy would reach every reader of a stream. Without the relay it might
  // never come back.
  if (dispatcher_.subscription().reads_stream() ||
      !endpoint.relay->problem().empty()) {
    endpoint.relay->NoteMissed();
    return RetryFromMemory(std::move(work), stamp);
  }
  auto refused = std::make_shared<bool>(false);
  Persist(
      std::move(work),
      [&copies = *endpoint.copies, stamp, refused](const Work& held,
                                                   Done done) {
        copies.Wait(
            held.inbound.content, stamp, copies.DefaultDeadline(),
            [refused, done = std::move(done)](absl::Status status) mutable {
              *refused = absl::IsPermissionDenied(status) ||
                         absl::IsInvalidArgument(status) ||
                         absl::IsResourceExhausted(status);
              done(*refused ? absl::OkStatus() : std::move(status));
            });
      },
      [this, stamp, refused](WorkPtr held, const Receipt&) {
        if (*refused) return RetryFromMemory(std::move(held), stamp);
        Settle(*held, Settlement::kAck);
      },
      std::move(receipt));
}

void Settler::RetryFromMemory(WorkPtr work, const Stamp& stamp) {
  auto job = std::make_shared<Job>(dispatcher_.bus().loop());
  job->work = std::move(work);
  job->work->attempt = stamp.attempt;
  job->work->unhandled_since = stamp.unhandled_since;
  job->work->answering = false;
  Hold(std::move(job), std::chrono::milliseconds(stamp.due - UnixMillisNow()),
       [this](const std::shared_ptr<Job>& due) {
         dispatcher_.Admit(std::move(due->work));
       });
}

void Settler::Park(WorkPtr work, Stamp stamp, Receipt receipt) {
  Log(LogLevel::kDebug, "parking a message",
      {{"queue", stamp.queue}, {"reason", stamp.reason}});
  Persist(
      std::move(work),
      [&copies = *dispatcher_.endpoint().copies, stamp = std::move(stamp)](
          const Work& held, Done done) {
        copies.Park(held.inbound.content, stamp, std::move(done));
      },
      [this](WorkPtr held, const Receipt&) { Settle(*held, Settlement::kAck); },
      std::move(receipt));
}

void Settler::Persist(WorkPtr work,
                      absl::AnyInvocable<void(const Work&, Done)> step,
                      absl::AnyInvocable<void(WorkPtr, Receipt)> next,
                      Receipt receipt) {
  auto job = std::make_shared<Job>(dispatcher_.bus().loop());
  job->work = std::move(work);
  job->step = std::move(step);
  job->next = std::move(next);
  job->receipt = std::move(receipt);
  Run(job);
}

void Settler::Run(const std::shared_ptr<Job>& job) {
  job->step(*job->work, [this, job, alive = dispatcher_.shared_from_this()](
                            const absl::Status& status) {
    Receipt receipt = std::move(job->receipt);
    if (!dispatcher_.Holds(*job->work)) return;
    if (status.ok()) return job->next(std::move(job->work), std::move(receipt));
    Hold(job, kHoldBackoff.After(++job->failures),
         [this](const std::shared_ptr<Job>& again) { Run(again); });
  });
}

void Settler::Hold(std::shared_ptr<Job> job, Duration delay,
                   absl::AnyInvocable<void(std::shared_ptr<Job>)> resume) {
  Job* const key = job.get();
  held_[key] = std::move(job);
  key->timer.After(delay, [this, key, resume = std::move(resume)]() mutable {
    if (auto entry = held_.extract(key)) resume(std::move(entry.mapped()));
  });
}

void Settler::Settle(const Work& work, Settlement settlement,
                     absl::string_view reason) {
  dispatcher_.subscription().Settle(work.inbound.tag, settlement, reason);
}

}  // namespace sidehare
