#include "daemon/model/topic.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace sidehare {
namespace {

using Words = std::vector<std::string>;

std::string Best(const TopicSet& set, absl::string_view name) {
  const std::string* best = set.BestMatch(name);
  return best == nullptr ? "none" : *best;
}

// The definition of matching, with no regard for cost.
bool Matches(const Words& pattern, size_t p, const Words& name, size_t n) {
  if (p == pattern.size()) return n == name.size();
  if (pattern[p] == "#" && Matches(pattern, p + 1, name, n)) return true;
  if (n == name.size()) return false;
  if (pattern[p] == "#") return Matches(pattern, p, name, n + 1);
  return (pattern[p] == "*" || pattern[p] == name[n]) &&
         Matches(pattern, p + 1, name, n + 1);
}

std::vector<Words> UpToFourOf(const Words& alphabet) {
  std::vector<Words> all = {{}};
  for (size_t i = 0; all[i].size() < 4; ++i) {
    for (const std::string& word : alphabet) {
      all.push_back(all[i]);
      all.back().push_back(word);
    }
  }
  return all;
}

TEST(TopicTest, BothMatchersAgreeWithTheDefinitionOnAllShortPatterns) {
  const std::vector<Words> names = UpToFourOf({"a", "b"});
  for (const Words& words : UpToFourOf({"a", "b", "*", "#"})) {
    const std::string pattern = absl::StrJoin(words, ".");
    const TopicSet set({pattern});
    for (const Words& name_words : names) {
      const std::string name = absl::StrJoin(name_words, ".");
      const bool expected = Matches(words, 0, name_words, 0);
      ASSERT_EQ(TopicMatches(pattern, name), expected)
          << pattern << " " << name;
      ASSERT_EQ(set.BestMatch(name) != nullptr, expected)
          << pattern << " " << name;
    }
  }
}

TEST(TopicTest, ChoosesTheHandlerThatReactiveCommonsDoes) {
  const struct {
    std::string name;
    Words entries;
    std::string best;
  } cases[] = {
      {"a.b", {"a.b", "a.*", "a.#"}, "a.b"},
      {"a.x", {"a.b", "a.*", "a.#"}, "a.*"},
      {"a.x.y", {"a.b", "a.*", "a.#"}, "a.#"},
      {"a.b.c", {"a.b.#", "a.*.c"}, "a.b.#"},
      {"a.b.c", {"a.#", "*.b.c"}, "a.#"},
      {"a.b.c", {"a.*.*", "a.*.#"}, "a.*.*"},
      {"a.b.c", {"a.#", "a.#.c"}, "a.#.c"},
      {"a.b.c", {"a.*.#", "a.#.c"}, "a.#.c"},
      {"a.b.c.d", {"a.*.#", "a.#.*"}, "a.#.*"},
      {"a.b.c", {"#", "*.#"}, "*.#"},
      {"a.b", {"a.*", "a.*.#"}, "a.*.#"},
      {"a.b.dlq", {"a.#"}, "a.#"},
      {"a.b.dlq", {"a.*"}, "none"},
      {"a.b", {"A.*"}, "none"},
      {"a", {"a.*"}, "none"},
      {"a", {"a.#"}, "a.#"},
      {"a.c", {"a.#.c"}, "a.#.c"},
      {"c", {"#.c"}, "#.c"},
      {"a.bc", {"a.b*"}, "none"},
      {"a..c", {"a.*.c"}, "a.*.c"},
  };
  for (const auto& [name, entries, best] : cases) {
    EXPECT_EQ(Best(TopicSet(entries), name), best);
    EXPECT_EQ(Best(TopicSet({entries.rbegin(), entries.rend()}), name), best);
  }
}

TEST(TopicTest, TieGoesToTheFirstInByteOrder) {
  EXPECT_EQ(Best(TopicSet({"#.b.#.c", "#.a.#"}), "a.b.c"), "#.a.#");
}

TEST(TopicTest, ManyHashesDoNotMakeMatchingExponential) {
  std::string pattern;
  std::string name;
  for (int i = 0; i < 60; ++i) {
    pattern += "#.a.";
    name += "a.a.";
  }
  EXPECT_FALSE(TopicMatches(pattern + "b", name + "c"));
  EXPECT_EQ(Best(TopicSet({pattern + "b"}), name + "c"), "none");
  EXPECT_EQ(Best(TopicSet({pattern + "b"}), name + "b"), pattern + "b");
}

TEST(TopicTest, FindsEachOfAThousandPatternsAfterAMove) {
  Words entries = {"#"};
  for (int i = 0; i < 1000; ++i) entries.push_back(absl::StrCat("t", i, ".*"));
  TopicSet set;
  EXPECT_EQ(Best(set, "t1.x"), "none");
  set = TopicSet(entries);
  for (int i = 0; i < 1000; ++i) {
    ASSERT_EQ(Best(set, absl::StrCat("t", i, ".x")), entries[i + 1]);
  }
  EXPECT_EQ(Best(set, "other"), "#");
}

}  // namespace
}  // namespace sidehare
