#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_DECLARER_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_DECLARER_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "daemon/base/event_loop.h"
#include "daemon/base/limited_log.h"
#include "daemon/transport/amqp/topology_calls.h"

namespace sidehare::amqp {

// How long a deleted queue is left missing. RabbitMQ first tries to move the
// queue's consumers to a new one of its name. If it finds one, they are neither
// cancelled nor delivered to, on whichever connection they are.
inline constexpr Duration kDeletionSettleTime = std::chrono::milliseconds(300);

// Keeps topology in place. Declares it one step at a time, again after each
// reconnect, and retries on a timer the steps that the broker refuses.
class Declarer {
 public:
  enum class Kind : uint8_t {
    // The transport is not ready without it.
    kRequired,
    // A consumer's. Its failures are reported.
    kConsumer,
    // The daemon's own consumer's. Its failures are not.
    kBackground,
    // Tried once, and no further than its first failure.
    kOnce,
  };

  // Topology that is wanted for as long as this lives.
  class Claim;

  Declarer(EventLoop& loop, const std::string& transport, TopologyCalls& calls);

  void OnUp();
  // Drops what waits in AfterPending.
  void OnDown();

  std::shared_ptr<Claim> Hold(Kind kind, v1::Topology topology);
  // For required topology that is in place on this connection already.
  std::shared_ptr<Claim> Adopt(v1::Topology topology);
  // Runs `task` in a later turn, when every step queued so far has been tried.
  void AfterPending(Task task);
  // Only while up.
  void DeclareOnce(v1::Topology topology, Done done);

  // Declare a queue, or everything, again: it may have been deleted.
  // RepairQueue returns false if the queue is not ours to declare.
  bool RepairQueue(absl::string_view name);
  void RepairAll();

  // The failures of `claim`'s steps, in order.
  static std::vector<absl::Status> Failures(const Claim& claim);
  // The outcome of declaring a queue: `own`'s if it has the queue, else that of
  // the required topology. OK if neither has it.
  absl::Status QueueStatus(absl::string_view name, const Claim& own) const;
  absl::Status ExchangeStatus(absl::string_view name) const;
  const v1::Queue* FindQueue(absl::string_view name) const;
  bool DeclaresExchange(absl::string_view name) const;

  // Appends what is wrong, and returns whether all that is required is there.
  bool Describe(v1::TransportStatus& status) const;

  // Called whenever a step that was refused has succeeded.
  void set_on_healed(Task task) { on_healed_ = std::move(task); }

 private:
  struct Step;
  struct StepRef {
    std::weak_ptr<Claim> claim;
    Step* step;
  };
  // A name's own steps, and those of the bindings that feed it.
  using Index = absl::flat_hash_map<std::string, std::vector<Step*>>;

  std::shared_ptr<Claim> NewClaim(Kind kind, v1::Topology topology);
  Index& IndexFor(const Step& step);
  static const Step* FindStep(const Index& index, absl::string_view name,
                              const Claim* own);
  void Forget(Claim& claim);
  void Enqueue(Step& step);
  void EnqueueWhere(absl::AnyInvocable<bool(Step&)> wanted);
  void Pump();
  void Declare(const StepRef& ref);
  // Whether a queue of the same claim is next in line.
  bool QueueFollows(const StepRef& ref) const;
  void Record(Step& step, absl::Status status);

  const std::string& transport_;
  TopologyCalls& calls_;
  // In the order in which they were made.
  std::map<uint64_t, Claim*> claims_;
  uint64_t last_claim_ = 0;
  Index exchanges_;
  Index queues_;
  std::deque<std::variant<StepRef, Task>> todo_;
  bool up_ = false;
  bool busy_ = false;
  uint32_t retries_ = 0;
  LimitedLog log_{/*lines_per_minute=*/20};
  Timer retry_;
  Timer settling_;
  DeferredTask pump_;
  Task on_healed_ = [] {};
  // Of the current connection.
  Lifetime connection_;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_DECLARER_H_
