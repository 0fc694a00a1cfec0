#include "daemon/transport/amqp/kept_topology.h"

#include <algorithm>
#include <type_traits>
#include <utility>

namespace sidehare::amqp {

void KeptTopology::Add(const v1::Topology& topology) {
  for (const v1::Exchange& exchange : topology.exchanges()) {
    Merge(exchange, exchanges_[exchange.name()]);
  }
  for (const v1::Queue& queue : topology.queues()) {
    Merge(queue, queues_[queue.name()]);
  }
}

void KeptTopology::RemoveBinding(const v1::UnbindRequest& request) {
  const auto remove_from = [&](auto& entries, const std::string& name) {
    const auto entry = entries.find(name);
    if (entry == entries.end()) return;
    Unbind(entry->second, [&](const v1::Binding& binding) {
      return SameBinding(binding, request.binding());
    });
  };
  remove_from(queues_, request.queue());
  remove_from(exchanges_, request.exchange());
}

void KeptTopology::RemoveExchange(const std::string& name) {
  exchanges_.erase(name);
  const auto fed = [&](const v1::Binding& binding) {
    return binding.exchange() == name;
  };
  for (auto& [destination, entry] : exchanges_) Unbind(entry, fed);
  for (auto& [destination, entry] : queues_) Unbind(entry, fed);
}

template <typename Definition>
void KeptTopology::Merge(Definition added, Entry<Definition>& entry) {
  // Having checked for something does not undo having declared it.
  if (entry.definition.auto_setup() && !added.auto_setup()) return;
  const int count = added.bindings_size();
  for (const v1::Binding& old : entry.definition.bindings()) {
    if (std::none_of(added.bindings().begin(), added.bindings().begin() + count,
                     [&](const v1::Binding& binding) {
                       return SameBinding(binding, old);
                     })) {
      *added.add_bindings() = old;
    }
  }
  entry.definition = std::move(added);
  Hold(entry);
}

template <typename Definition, typename Predicate>
void KeptTopology::Unbind(Entry<Definition>& entry, Predicate unwanted) {
  auto& bindings = *entry.definition.mutable_bindings();
  const auto end = std::remove_if(bindings.begin(), bindings.end(), unwanted);
  if (end == bindings.end()) return;
  bindings.erase(end, bindings.end());
  Hold(entry);
}

template <typename Definition>
void KeptTopology::Hold(Entry<Definition>& entry) {
  v1::Topology topology;
  if constexpr (std::is_same_v<Definition, v1::Queue>) {
    *topology.add_queues() = entry.definition;
  } else {
    *topology.add_exchanges() = entry.definition;
  }
  entry.claim = declarer_.Adopt(std::move(topology));
}

}  // namespace sidehare::amqp
