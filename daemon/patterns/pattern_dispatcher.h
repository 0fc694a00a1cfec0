#ifndef SIDEHARE_DAEMON_PATTERNS_PATTERN_DISPATCHER_H_
#define SIDEHARE_DAEMON_PATTERNS_PATTERN_DISPATCHER_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "daemon/bus/consumer.h"
#include "daemon/bus/dispatcher.h"
#include "daemon/patterns/context.h"
#include "daemon/patterns/failure_policy.h"
#include "daemon/patterns/listener_table.h"
#include "sidehare/v1/patterns.pb.h"

namespace sidehare {

// The daemon's one consumer on an application's queue. Gives each message to
// the Listen stream that matches it best, as an Incoming in Work::own_view.
class PatternDispatcher : public Dispatcher {
 public:
  // `options.prefetch` is the first stream's.
  PatternDispatcher(const PatternContext& context, v1::PatternKind kind,
                    SubscribeOptions options);

  // For each consumer, as soon as it is made. It announces itself once the
  // names are bound.
  void AddListener(Consumer& consumer, std::vector<std::string> names);

  void Fail(WorkPtr work, const Failure& failure, Receipt receipt) override;
  absl::StatusOr<v1::PublishRequest> BuildReply(
      const Work& work, v1::ReplyRequest reply) override;
  void Answer(Consumer& consumer, Work& work, v1::ReplyRequest reply,
              const Caller& caller, Done done) override;

 private:
  SubscriptionPlan Plan(uint64_t connection) override;
  void OnLive(const std::string& queue) override;
  void OnDetached(Consumer& consumer) override;
  void Route(WorkPtr work) override;

  void BindNext();
  void OnBound(const absl::Status& status);
  // What is `overdue` has stood in line for a full stream, and may not again.
  void Assign(WorkPtr work, bool overdue);
  void ArmSweep();
  void Sweep();

  const PatternContext& context_;
  const v1::PatternKind kind_;
  FailurePolicy failures_;
  ListenerTable listeners_;
  std::optional<uint64_t> connection_;
  std::string planned_queue_;
  // Streams whose names are not bound yet. They go one at a time, so that a
  // refusal ends only the stream that caused it.
  std::deque<Consumer*> unbound_;
  // Set during a declaration; null if that is for no stream, or it has left.
  std::optional<Consumer*> binding_;
  Timer sweep_;
  DeferredTask resize_;
  Lifetime lifetime_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_PATTERNS_PATTERN_DISPATCHER_H_
