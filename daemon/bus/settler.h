#ifndef SIDEHARE_DAEMON_BUS_SETTLER_H_
#define SIDEHARE_DAEMON_BUS_SETTLER_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "daemon/base/event_loop.h"
#include "daemon/bus/work.h"

namespace sidehare {

class Dispatcher;

// Settles one dispatcher's deliveries. A delivery that needs a copy is acked
// only once the copy is confirmed. Until then it is held, and never requeued,
// which a quorum queue would count.
class Settler {
 public:
  explicit Settler(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  void Ack(WorkPtr work);
  // Back to its queue, through no fault of its own.
  void Return(WorkPtr work);
  // As NackAction says.
  void Fail(WorkPtr work, const Failure& failure, const RetryStrategy& strategy,
            Receipt receipt);

  // The parts of Fail, for other policies.

  // Its attempt as it is, and its own queue alone as the target.
  Stamp StampFor(const Work& work, std::string reason) const;
  // Delivers it again after `delay`, as `stamp` says: from the broker, or from
  // memory where no wait queue may be declared or the queue is a stream.
  void Retry(WorkPtr work, Stamp stamp, Duration delay, Receipt receipt);
  void Park(WorkPtr work, Stamp stamp, Receipt receipt);
  void Discard(WorkPtr work);
  // Holds `work` and runs `step` until it succeeds, with backoff, and then
  // gives it to `next`. Gives up only if the delivery is taken back.
  void Persist(WorkPtr work, absl::AnyInvocable<void(const Work&, Done)> step,
               absl::AnyInvocable<void(WorkPtr, Receipt)> next,
               Receipt receipt);

  // The subscription was interrupted.
  void DropHeld() { held_.clear(); }

 private:
  struct Job;

  void Run(const std::shared_ptr<Job>& job);
  // Keeps `job` without keeping the dispatcher alive.
  void Hold(std::shared_ptr<Job> job, Duration delay,
            absl::AnyInvocable<void(std::shared_ptr<Job>)> resume);
  void RetryFromMemory(WorkPtr work, const Stamp& stamp);
  void Settle(const Work& work, Settlement settlement,
              absl::string_view reason = {});

  Dispatcher& dispatcher_;
  absl::flat_hash_map<const Job*, std::shared_ptr<Job>> held_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_SETTLER_H_
