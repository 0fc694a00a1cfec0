#ifndef SIDEHARE_DAEMON_TRANSPORT_MEMORY_DECLARATIONS_H_
#define SIDEHARE_DAEMON_TRANSPORT_MEMORY_DECLARATIONS_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "daemon/transport/memory/broker.h"

namespace sidehare::memory {

// Declares topology, and remembers what is to stay declared, and for whom.
class Declarations {
 public:
  explicit Declarations(Broker& broker) : broker_(broker) {}

  // Stops at the first refusal.
  absl::Status Declare(const v1::Topology& topology);

  // For Transport::Declare with `keep`, and the calls that undo it.
  void Keep(const v1::Topology& topology);
  void ForgetQueue(const std::string& name);
  void ForgetExchange(const std::string& name);
  void ForgetBinding(const Destination& destination,
                     const v1::Binding& binding);

  // As in Transport.
  void Maintain(const std::string& owner, const v1::Topology& topology);
  // Tries again what Maintain was refused.
  void Heal();
  std::vector<std::string> Problems() const;

  // Replaces what a subscription keeps declared. Its exclusive queues that
  // nothing keeps any more are deleted.
  void SetPlan(uint64_t subscription, const v1::Topology& topology);

  // Declares a kept queue again if it has gone, with its bindings.
  absl::Status Restore(const std::string& queue);

  const v1::Queue* FindQueue(absl::string_view name) const;

 private:
  using Step = std::function<absl::Status()>;
  struct RefusedStep {
    Step step;
    absl::Status status;
  };
  // By name, then by owner.
  template <typename Definition>
  using Kept =
      absl::flat_hash_map<std::string, std::map<std::string, Definition>>;

  std::vector<Step> StepsOf(const v1::Topology& topology);
  // Runs all steps, and leaves the refused ones to Heal.
  void Insist(const std::string& owner, const v1::Topology& topology);
  // Returns what `owner` kept before.
  v1::Topology Replace(const std::string& owner, const v1::Topology& topology);

  Broker& broker_;
  Kept<v1::Queue> queues_;
  Kept<v1::Exchange> exchanges_;
  absl::flat_hash_map<std::string, v1::Topology> by_owner_;
  std::map<std::string, std::vector<RefusedStep>> refused_;
};

}  // namespace sidehare::memory

#endif  // SIDEHARE_DAEMON_TRANSPORT_MEMORY_DECLARATIONS_H_
