#include "daemon/transport/memory/declarations.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"

namespace sidehare::memory {
namespace {

// The owner of what Keep was given. Other owners' names have a colon.
constexpr char kDeclared[] = "declared";

void Add(const std::string& owner, const auto& definitions, auto& kept) {
  for (const auto& definition : definitions) {
    auto [entry, added] =
        kept[definition.name()].try_emplace(owner, definition);
    // Checking for something does not undo having declared it.
    if (added || !definition.auto_setup()) continue;
    // The bindings that were declared earlier are still there.
    auto earlier = std::exchange(entry->second, definition);
    for (const v1::Binding& binding : earlier.bindings()) {
      if (std::ranges::none_of(definition.bindings(), [&](const auto& other) {
            return SameBinding(binding, other);
          })) {
        *entry->second.add_bindings() = binding;
      }
    }
  }
}

void Drop(const std::string& owner, const std::string& name, auto& kept) {
  const auto found = kept.find(name);
  if (found == kept.end()) return;
  found->second.erase(owner);
  if (found->second.empty()) kept.erase(found);
}

void DropBindings(auto& by_owner, const auto& unwanted) {
  const auto found = by_owner.find(kDeclared);
  if (found == by_owner.end()) return;
  auto& bindings = *found->second.mutable_bindings();
  bindings.erase(std::remove_if(bindings.begin(), bindings.end(), unwanted),
                 bindings.end());
}

}  // namespace

std::vector<Declarations::Step> Declarations::StepsOf(
    const v1::Topology& topology) {
  std::vector<Step> steps;
  for (const v1::Exchange& exchange : topology.exchanges()) {
    steps.push_back(
        [this, exchange] { return broker_.DeclareExchange(exchange); });
  }
  for (const v1::Queue& queue : topology.queues()) {
    steps.push_back([this, queue] { return broker_.DeclareQueue(queue); });
  }
  const auto bind = [&](Destination::Kind kind, const auto& definitions) {
    for (const auto& definition : definitions) {
      // Whoever declares it also binds it.
      if (!definition.auto_setup()) continue;
      const Destination destination = {kind, definition.name()};
      for (const v1::Binding& binding : definition.bindings()) {
        steps.push_back([this, destination, binding] {
          return broker_.Bind(destination, binding);
        });
      }
    }
  };
  bind(Destination::Kind::kExchange, topology.exchanges());
  bind(Destination::Kind::kQueue, topology.queues());
  return steps;
}

absl::Status Declarations::Declare(const v1::Topology& topology) {
  absl::Status status;
  for (const Step& step : StepsOf(topology)) {
    status = step();
    if (!status.ok()) break;
  }
  Heal();
  return status;
}

void Declarations::Keep(const v1::Topology& topology) {
  Add(kDeclared, topology.queues(), queues_);
  Add(kDeclared, topology.exchanges(), exchanges_);
}

void Declarations::ForgetQueue(const std::string& name) {
  Drop(kDeclared, name, queues_);
  refused_.erase("restored:" + name);
}

void Declarations::ForgetExchange(const std::string& name) {
  Drop(kDeclared, name, exchanges_);
  const auto from_it = [&](const v1::Binding& binding) {
    return binding.exchange() == name;
  };
  for (auto& [queue, by_owner] : queues_) DropBindings(by_owner, from_it);
  for (auto& [exchange, by_owner] : exchanges_) DropBindings(by_owner, from_it);
}

void Declarations::ForgetBinding(const Destination& destination,
                                 const v1::Binding& binding) {
  const auto forget_in = [&](auto& kept) {
    const auto found = kept.find(destination.name);
    if (found == kept.end()) return;
    DropBindings(found->second, [&](const v1::Binding& other) {
      return SameBinding(binding, other);
    });
  };
  if (destination.kind == Destination::Kind::kQueue) {
    forget_in(queues_);
  } else {
    forget_in(exchanges_);
  }
}

v1::Topology Declarations::Replace(const std::string& owner,
                                   const v1::Topology& topology) {
  v1::Topology old = std::exchange(by_owner_[owner], topology);
  if (topology.queues().empty() && topology.exchanges().empty()) {
    by_owner_.erase(owner);
  }
  for (const auto& queue : old.queues()) Drop(owner, queue.name(), queues_);
  for (const auto& exchange : old.exchanges()) {
    Drop(owner, exchange.name(), exchanges_);
  }
  Add(owner, topology.queues(), queues_);
  Add(owner, topology.exchanges(), exchanges_);
  return old;
}

void Declarations::Maintain(const std::string& owner,
                            const v1::Topology& topology) {
  Replace("maintained:" + owner, topology);
  Insist("maintained:" + owner, topology);
}

void Declarations::Insist(const std::string& owner,
                          const v1::Topology& topology) {
  std::vector<RefusedStep> refused;
  for (Step& step : StepsOf(topology)) {
    absl::Status status = step();
    if (!status.ok()) refused.push_back({std::move(step), std::move(status)});
  }
  refused_[owner] = std::move(refused);
  Heal();
}

void Declarations::Heal() {
  // A step that succeeds may be what another owner's waits for.
  for (bool progressed = true; progressed;) {
    progressed = false;
    for (auto& [owner, steps] : refused_) {
      for (RefusedStep& refused : steps) refused.status = refused.step();
      progressed |= std::erase_if(steps, [](const RefusedStep& refused) {
                      return refused.status.ok();
                    }) > 0;
    }
  }
  std::erase_if(refused_,
                [](const auto& entry) { return entry.second.empty(); });
}

std::vector<std::string> Declarations::Problems() const {
  std::vector<std::string> problems;
  std::set<absl::string_view> seen;
  for (const auto& [owner, steps] : refused_) {
    for (const RefusedStep& refused : steps) {
      const absl::string_view text = refused.status.message();
      if (seen.insert(text).second) problems.emplace_back(text);
    }
  }
  return problems;
}

void Declarations::SetPlan(uint64_t subscription,
                           const v1::Topology& topology) {
  const v1::Topology old =
      Replace(absl::StrCat("subscription:", subscription), topology);
  for (const v1::Queue& queue : old.queues()) {
    if (!queue.exclusive() || queues_.contains(queue.name())) continue;
    // If its declaration was refused, the queue of that name is someone else's.
    const auto existing = broker_.FindQueue(queue.name());
    if (existing.ok() && (*existing)->rules().exclusive) {
      broker_.Remove(queue.name());
    }
  }
}

absl::Status Declarations::Restore(const std::string& queue) {
  const auto kept = queues_.find(queue);
  if (kept == queues_.end() || broker_.FindQueue(queue).ok()) {
    return absl::OkStatus();
  }
  v1::Topology topology;
  for (const auto& [owner, definition] : kept->second) {
    *topology.add_queues() = definition;
  }
  // Auto-delete exchanges went with it, and so did those that fed only them.
  std::set<std::string> seen;
  const auto add_sources = [&](const auto& definition) {
    for (const v1::Binding& binding : definition.bindings()) {
      const auto source = exchanges_.find(binding.exchange());
      if (source == exchanges_.end() ||
          broker_.exchanges().Has(source->first) ||
          !seen.insert(source->first).second) {
        continue;
      }
      for (const auto& [owner, exchange] : source->second) {
        *topology.add_exchanges() = exchange;
      }
    }
  };
  for (const v1::Queue& definition : topology.queues()) add_sources(definition);
  for (int i = 0; i < topology.exchanges_size(); ++i) {
    add_sources(topology.exchanges(i));
  }
  // If the queue itself is refused, its subscriber hears why and tries again.
  RETURN_IF_ERROR(broker_.DeclareQueue(*FindQueue(queue)));
  Insist("restored:" + queue, topology);
  return absl::OkStatus();
}

const v1::Queue* Declarations::FindQueue(absl::string_view name) const {
  const auto found = queues_.find(name);
  if (found == queues_.end()) return nullptr;
  for (const auto& [owner, definition] : found->second) {
    if (definition.auto_setup()) return &definition;
  }
  return &found->second.begin()->second;
}

}  // namespace sidehare::memory
