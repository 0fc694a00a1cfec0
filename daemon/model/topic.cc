#include "daemon/model/topic.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/strings/str_split.h"

namespace sidehare {
namespace {

using Words = absl::InlinedVector<absl::string_view, 8>;
using Indices = absl::InlinedVector<uint32_t, 16>;

constexpr uint32_t kNone = UINT32_MAX;

// To the broker, an empty name has no words, not one empty word.
Words Split(absl::string_view text) {
  Words words;
  if (text.empty()) return words;
  for (const absl::string_view word : absl::StrSplit(text, '.')) {
    words.push_back(word);
  }
  return words;
}

bool IsWildcard(absl::string_view word) { return word == "*" || word == "#"; }

// Whether `a` is clearly more specific than `b`.
bool Beats(const Words& a, const Words& b) {
  bool leads = a.size() > b.size();
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (a[i] == b[i]) continue;
    if (!IsWildcard(b[i])) return false;
    if (!IsWildcard(a[i])) return true;
    leads = a[i] == "*";
  }
  return leads;
}

void SortUnique(auto& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

bool TopicMatches(absl::string_view pattern, absl::string_view name) {
  const Words wanted = Split(pattern);
  const Words words = Split(name);
  // On a mismatch only the latest "#" takes another word: whatever an earlier
  // one could take, it can too.
  size_t next = 0;
  size_t after_hash = 0;
  size_t hash_end = 0;
  for (size_t word = 0; word < words.size();) {
    if (next < wanted.size() && wanted[next] == "#") {
      after_hash = ++next;
      hash_end = word;
    } else if (next < wanted.size() &&
               (wanted[next] == "*" || wanted[next] == words[word])) {
      ++next;
      ++word;
    } else if (after_hash != 0) {
      next = after_hash;
      word = ++hash_end;
    } else {
      return false;
    }
  }
  while (next < wanted.size() && wanted[next] == "#") ++next;
  return next == wanted.size();
}

// A trie of the patterns' words. A look-up follows all branches that fit at
// once, so that it visits a node at most once for each word.
struct TopicSet::Index {
  struct Node {
    absl::flat_hash_map<absl::string_view, uint32_t> literals;
    uint32_t star = kNone;
    uint32_t hash = kNone;
    // Reached by "#", so it takes any number of further words.
    bool repeats = false;
    uint32_t entry = kNone;
  };

  uint32_t Child(uint32_t parent, absl::string_view word) {
    Node& node = nodes[parent];
    uint32_t* link = word == "*" ? &node.star : &node.hash;
    if (!IsWildcard(word)) {
      link = &node.literals.try_emplace(word, kNone).first->second;
    }
    if (*link != kNone) return *link;
    const auto child = static_cast<uint32_t>(nodes.size());
    *link = child;
    nodes.push_back({.repeats = word == "#"});
    return child;
  }

  // Adds `node`, and those that follow from a "#" that takes no word.
  void Enter(uint32_t node, Indices& states) const {
    for (; node != kNone; node = nodes[node].hash) states.push_back(node);
  }

  Indices Step(const Indices& states, absl::string_view word) const {
    Indices next;
    for (const uint32_t state : states) {
      const Node& node = nodes[state];
      // The "#" nodes below it are among `states` already.
      if (node.repeats) next.push_back(state);
      Enter(node.star, next);
      if (auto it = node.literals.find(word); it != node.literals.end()) {
        Enter(it->second, next);
      }
    }
    SortUnique(next);
    return next;
  }

  // In byte order. All views point into these.
  std::vector<std::string> entries;
  std::vector<Words> words;
  absl::flat_hash_map<absl::string_view, uint32_t> exact;
  std::vector<Node> nodes;
};

TopicSet::TopicSet(std::vector<std::string> entries)
    : index_(std::make_unique<Index>()) {
  SortUnique(entries);
  index_->entries = std::move(entries);
  index_->nodes.emplace_back();
  for (uint32_t i = 0; i < index_->entries.size(); ++i) {
    index_->exact.emplace(index_->entries[i], i);
    const Words& words = index_->words.emplace_back(Split(index_->entries[i]));
    if (std::none_of(words.begin(), words.end(), IsWildcard)) continue;
    uint32_t node = 0;
    for (const absl::string_view word : words) node = index_->Child(node, word);
    index_->nodes[node].entry = i;
  }
}

TopicSet::TopicSet(TopicSet&&) noexcept = default;
TopicSet& TopicSet::operator=(TopicSet&&) noexcept = default;
TopicSet::~TopicSet() = default;

const std::string* TopicSet::BestMatch(absl::string_view name) const {
  const Index& index = *index_;
  if (auto it = index.exact.find(name); it != index.exact.end()) {
    return &index.entries[it->second];
  }
  if (index.nodes.size() == 1) return nullptr;

  Indices states;
  index.Enter(0, states);
  for (const absl::string_view word : Split(name)) {
    states = index.Step(states, word);
  }
  // The ranking is not transitive, so the order of comparing must be fixed.
  for (uint32_t& state : states) state = index.nodes[state].entry;
  SortUnique(states);
  uint32_t best = kNone;
  for (const uint32_t entry : states) {
    if (entry == kNone) break;
    if (best == kNone || Beats(index.words[entry], index.words[best])) {
      best = entry;
    }
  }
  return best == kNone ? nullptr : &index.entries[best];
}

}  // namespace sidehare
