#include "daemon/patterns/listener_table.h"

#include <algorithm>
#include <utility>

namespace sidehare {

void ListenerTable::Add(Consumer& consumer, std::vector<std::string> names) {
  for (const std::string& name : names) {
    entries_[name].consumers.push_back(&consumer);
  }
  total_prefetch_ += consumer.prefetch();
  total_names_ += names.size();
  names_[&consumer] = std::move(names);
  index_.reset();
}

void ListenerTable::Remove(Consumer& consumer) {
  const auto removed = names_.extract(&consumer);
  for (const std::string& name : removed.mapped()) {
    std::vector<Consumer*>& consumers = entries_[name].consumers;
    std::erase(consumers, &consumer);
    if (consumers.empty()) entries_.erase(name);
  }
  total_prefetch_ -= consumer.prefetch();
  total_names_ -= removed.mapped().size();
  index_.reset();
}

std::optional<ListenerTable::Match> ListenerTable::Find(
    absl::string_view name) {
  if (!index_) {
    std::vector<std::string> all;
    all.reserve(entries_.size());
    for (const auto& [entry, listeners] : entries_) all.push_back(entry);
    index_.emplace(std::move(all));
  }
  const std::string* const best = index_->BestMatch(name);
  if (best == nullptr) return std::nullopt;
  auto& [consumers, turn] = entries_.at(*best);
  // One step more than a whole round, so that full streams take turns too.
  for (size_t step = 0; step <= consumers.size(); ++step) {
    turn = (turn + 1) % consumers.size();
    if (!consumers[turn]->full()) break;
  }
  return Match{consumers[turn], best};
}

uint32_t ListenerTable::Prefetch() const {
  // Where any stream can take any message, what the broker holds back blocks
  // nobody. Otherwise we must see past a full stream's backlog.
  const bool alike = total_names_ == names_.size() * entries_.size();
  return static_cast<uint32_t>(std::min<uint64_t>(
      total_prefetch_ + (alike ? 0 : kDefaultPrefetch), kMaxPrefetch));
}

}  // namespace sidehare
