#ifndef SIDEHARE_DAEMON_PATTERNS_LISTENER_TABLE_H_
#define SIDEHARE_DAEMON_PATTERNS_LISTENER_TABLE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "daemon/bus/consumer.h"
#include "daemon/model/topic.h"

namespace sidehare {

// Which of one queue's streams listens for which names.
class ListenerTable {
 public:
  struct Match {
    Consumer* consumer;
    // Valid until the table changes.
    const std::string* entry;
  };

  // `names` has no repeats.
  void Add(Consumer& consumer, std::vector<std::string> names);
  void Remove(Consumer& consumer);

  // The most specific entry for `name`. Streams that share it take turns, and
  // one with room comes before one that is full.
  std::optional<Match> Find(absl::string_view name);

  const std::vector<std::string>& NamesOf(Consumer& consumer) const {
    return names_.at(&consumer);
  }
  // The prefetch that the queue's one consumer needs to serve them all.
  uint32_t Prefetch() const;

 private:
  struct Entry {
    std::vector<Consumer*> consumers;
    size_t turn = 0;
  };

  absl::flat_hash_map<Consumer*, std::vector<std::string>> names_;
  absl::flat_hash_map<std::string, Entry> entries_;
  // Of `entries_`; built when it is next needed.
  std::optional<TopicSet> index_;
  uint64_t total_prefetch_ = 0;
  size_t total_names_ = 0;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_PATTERNS_LISTENER_TABLE_H_
