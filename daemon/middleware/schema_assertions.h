#ifndef SIDEHARE_DAEMON_MIDDLEWARE_SCHEMA_ASSERTIONS_H_
#define SIDEHARE_DAEMON_MIDDLEWARE_SCHEMA_ASSERTIONS_H_

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "absl/status/statusor.h"

namespace sidehare {

using Assertion = std::function<bool(const nlohmann::json& value)>;

// For a JSON Schema keyword that tests one value and has no schema inside it.
// Empty if `keyword` is not one. Time is linear in the value's size.
absl::StatusOr<Assertion> CompileAssertion(const std::string& keyword,
                                           const nlohmann::json& argument);

using TextTest = std::function<bool(const std::string& text)>;

// Whether a text contains a match. Patterns that need backtracking are refused.
absl::StatusOr<TextTest> CompilePattern(std::string pattern);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_MIDDLEWARE_SCHEMA_ASSERTIONS_H_
