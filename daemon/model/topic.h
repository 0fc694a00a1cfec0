#ifndef SIDEHARE_DAEMON_MODEL_TOPIC_H_
#define SIDEHARE_DAEMON_MODEL_TOPIC_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace sidehare {

// As a topic exchange matches: words are split at dots, "*" is one word and "#"
// any number. Time is at most the product of the two lengths.
bool TopicMatches(absl::string_view pattern, absl::string_view name);

// Names and topic patterns, in which to find the most specific for a name. An
// exact name wins. Patterns are compared word by word from the left, as
// Reactive Commons does: a literal beats a wildcard, "*" beats "#", and then
// the longer one wins. Ties go to the first in byte order.
//
// A look-up costs the same however many entries do not match.
class TopicSet {
 public:
  explicit TopicSet(std::vector<std::string> entries = {});
  TopicSet(TopicSet&&) noexcept;
  TopicSet& operator=(TopicSet&&) noexcept;
  ~TopicSet();

  // The best entry, or null if none matches.
  const std::string* BestMatch(absl::string_view name) const;

 private:
  struct Index;
  std::unique_ptr<Index> index_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_MODEL_TOPIC_H_
