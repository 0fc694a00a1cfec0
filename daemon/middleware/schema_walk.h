#ifndef SIDEHARE_DAEMON_MIDDLEWARE_SCHEMA_WALK_H_
#define SIDEHARE_DAEMON_MIDDLEWARE_SCHEMA_WALK_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "daemon/base/text.h"

namespace sidehare::schema {

class Walk;

struct Rule {
  // Empty for one that fails only because a rule inside it does.
  std::string name;
  std::function<bool(const nlohmann::json& value, Walk& walk)> holds;
};

// A compiled schema or subschema.
struct Node {
  std::vector<Rule> rules;
  // Those that it applies to the same value.
  std::vector<const Node*> in_place;
};

// One document's way through the nodes.
class Walk {
 public:
  // It gives up after trying `steps` rules.
  explicit Walk(int64_t steps) : steps_(steps) {}

  bool Passes(const Node& node, const nlohmann::json& value) {
    return std::ranges::all_of(node.rules, [&](const Rule& rule) {
      if (--steps_ < 0) return false;
      if (rule.holds(value, *this)) return true;
      if (failed_ == nullptr) failed_ = &rule;
      return false;
    });
  }

  // For a member or an item.
  bool PassesAt(const auto& place, const Node& node,
                const nlohmann::json& value) {
    if (Passes(node, value)) return true;
    path_.insert(0, "/" + Token(place));
    return false;
  }

  // For where failing is no fault.
  bool Tries(const Node& node, const nlohmann::json& value) {
    const bool passed = Passes(node, value);
    failed_ = nullptr;
    path_.clear();
    return passed;
  }

  absl::Status Verdict(bool passed) const {
    if (steps_ < 0) {
      return absl::InvalidArgumentError(
          "takes too long to check; flatten it, or give the schema fewer "
          "alternatives");
    }
    if (passed) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("breaks the schema's rule ", failed_->name, " at ",
                     path_.empty() ? "the top level" : Quoted(path_)));
  }

 private:
  static std::string Token(size_t index) { return absl::StrCat(index); }
  static std::string Token(const std::string& name) {
    return absl::StrReplaceAll(CutUtf8(name, kShownNameBytes),
                               {{"~", "~0"}, {"/", "~1"}});
  }

  static constexpr size_t kShownNameBytes = 64;

  int64_t steps_;
  const Rule* failed_ = nullptr;
  std::string path_;
};

}  // namespace sidehare::schema

#endif  // SIDEHARE_DAEMON_MIDDLEWARE_SCHEMA_WALK_H_
