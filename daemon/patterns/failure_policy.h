#ifndef SIDEHARE_DAEMON_PATTERNS_FAILURE_POLICY_H_
#define SIDEHARE_DAEMON_PATTERNS_FAILURE_POLICY_H_

#include <cstdint>
#include <string>

#include "daemon/bus/dispatcher.h"
#include "daemon/patterns/context.h"
#include "sidehare/v1/patterns.pb.h"

namespace sidehare {

// What becomes of a message that an application did not handle. It follows the
// Java library, so that instances of both can share a queue, but parks what
// that would lose.
class FailurePolicy {
 public:
  FailurePolicy(const PatternContext& context, v1::PatternKind kind,
                Dispatcher& dispatcher)
      : context_(context), kind_(kind), dispatcher_(dispatcher) {}

  // Counts our own retries and any instance's trips through the DLQ. `message`
  // has the headers of `work`.
  uint32_t Attempt(const Work& work, const v1::Message& message) const;

  void Fail(WorkPtr work, const Failure& failure, Receipt receipt);

  // No stream can take it now. It comes again, with its attempt as it was,
  // until `unhandled_timeout` has passed.
  enum class Obstacle : uint8_t { kNoListener, kListenerFull };
  void Postpone(WorkPtr work, Obstacle obstacle);

 private:
  // For a copy of `work`, which from now on counts attempts in the stamp alone.
  Stamp PrepareCopy(Work& work, std::string reason) const;
  // Tells the other applications, and then parks it or lets it go.
  void GiveUp(WorkPtr work, const Failure& failure, Receipt receipt);
  void SendErrorReply(const Work& work, const std::string& reason);
  void SendDiscardEvent(const Work& work, Done done);

  const PatternContext& context_;
  const v1::PatternKind kind_;
  Dispatcher& dispatcher_;
};

// With its properties decoded as far as they can be, and no body.
v1::Message PropertiesOf(const Work& work);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_PATTERNS_FAILURE_POLICY_H_
