#ifndef SIDEHARE_DAEMON_PATTERNS_PATTERN_DISPATCHER_H_
#define SIDEHARE_DAEMON_PATTERNS_PATTERN_DISPATCHER_H_

#include <cstdint>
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

  void Bind();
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
  // The ids of the streams whose names are still to be bound.
  std::vector<std::string> unbound_;
  Timer sweep_;
  // Follows a change of the streams.
  DeferredTask adjust_;
  Lifetime lifetime_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_PATTERNS_PATTERN_DISPATCHER_H_
