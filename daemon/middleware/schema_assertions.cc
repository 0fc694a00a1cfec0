#include "daemon/middleware/schema_assertions.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"

namespace sidehare {
namespace {

using Json = nlohmann::json;
using valijson::adapters::NlohmannJsonAdapter;

// valijson is not given the others. It matches patterns and formats with
// std::regex, which overflows the stack on a long string, compares every pair
// for uniqueItems, ends a string at a NUL, and finds 19.99 no multiple of 0.01.
constexpr const char* kLibraryKeywords[] = {
    "const",         "enum",    "exclusiveMaximum", "exclusiveMinimum",
    "maxItems",      "maximum", "maxProperties",    "minItems",
    "minProperties", "minimum", "required",         "type"};

absl::StatusOr<Assertion> FromLibrary(const std::string& keyword,
                                      const Json& argument) {
  const Json source = Json::object({{keyword, argument}});
  const auto schema = std::make_shared<valijson::Schema>();
  try {
    valijson::SchemaParser().populateSchema(NlohmannJsonAdapter(source),
                                            *schema);
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(Quoted(error.what()));
  }
  return [schema](const Json& value) {
    return valijson::Validator().validate(*schema, NlohmannJsonAdapter(value),
                                          nullptr);
  };
}

absl::StatusOr<Assertion> ForStrings(absl::StatusOr<TextTest> test) {
  RETURN_IF_ERROR(test.status());
  return [test = *std::move(test)](const Json& value) {
    return !value.is_string() || test(value.get_ref<const std::string&>());
  };
}

// Other formats only describe, as the standard has it.
absl::StatusOr<Assertion> ForFormat(const std::string& format) {
  const std::string date =
      R"(\d{4}-((0[1-9]|1[0-2])-(0[1-9]|[12]\d)|(0[13-9]|1[0-2])-30|(0[13578]|1[02])-31))";
  const std::string time =
      R"(([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d))";
  const std::pair<const char*, std::string> patterns[] = {
      {"date", date},
      {"time", time},
      {"date-time", date + "T" + time},
      {"email", R"(.+@[^@\s]+)"},
      {"uuid", "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"}};
  for (const auto& [name, pattern] : patterns) {
    if (format == name)
      return ForStrings(CompilePattern("(?i)^" + pattern + "$"));
  }
  return Assertion();
}

absl::StatusOr<Assertion> ForLength(bool maximum, const Json& limit) {
  if (!limit.is_number_integer() || limit.get<int64_t>() < 0) {
    return absl::InvalidArgumentError("it must be a whole number, 0 or more");
  }
  return ForStrings(
      [maximum, limit = limit.get<int64_t>()](const std::string& text) {
        const int64_t characters = std::ranges::count_if(
            text, [](char byte) { return (byte & 0xC0) != 0x80; });
        return maximum ? characters <= limit : characters >= limit;
      });
}

absl::StatusOr<Assertion> ForMultiple(const Json& divisor) {
  if (!divisor.is_number() || divisor.get<double>() <= 0) {
    return absl::InvalidArgumentError("it must be a number above 0");
  }
  return [divisor](const Json& value) {
    if (!value.is_number()) return true;
    if (value.is_number_integer() && divisor.is_number_integer()) {
      return std::fmod(value.get<long double>(), divisor.get<long double>()) ==
             0;
    }
    // Decimal fractions are not exact in binary.
    const double quotient = value.get<double>() / divisor.get<double>();
    return std::abs(quotient - std::round(quotient)) <=
           4 * std::numeric_limits<double>::epsilon() * std::abs(quotient);
  };
}

bool HasUniqueItems(const Json& value) {
  if (!value.is_array()) return true;
  absl::flat_hash_set<std::string> seen;
  return std::all_of(value.begin(), value.end(), [&](const Json& item) {
    return seen.insert(item.dump()).second;
  });
}

}  // namespace

absl::StatusOr<Assertion> CompileAssertion(const std::string& keyword,
                                           const Json& argument) {
  if (std::ranges::count(kLibraryKeywords, keyword) != 0) {
    return FromLibrary(keyword, argument);
  }
  if (keyword == "maxLength" || keyword == "minLength") {
    return ForLength(keyword == "maxLength", argument);
  }
  if (keyword == "multipleOf") return ForMultiple(argument);
  if (keyword == "uniqueItems") {
    if (!argument.is_boolean()) {
      return absl::InvalidArgumentError("it must be true or false");
    }
    return argument.get<bool>() ? HasUniqueItems : Assertion();
  }
  if (keyword != "pattern" && keyword != "format") return Assertion();
  if (!argument.is_string()) {
    return absl::InvalidArgumentError("it must be a string");
  }
  const auto& text = argument.get_ref<const std::string&>();
  return keyword == "format" ? ForFormat(text)
                             : ForStrings(CompilePattern(text));
}

absl::StatusOr<TextTest> CompilePattern(std::string pattern) {
  // JavaScript's \u00e9 is RE2's \x{00e9}. Text up to each one is skipped
  // escape by escape, so that an escaped backslash before a "u" stays.
  static const LazyRE2 kEscape = {R"(^((?:[^\\]|\\.)*?)\\u([0-9a-fA-F]{4}))"};
  while (RE2::Replace(&pattern, *kEscape, R"(\1\\x{\2})")) continue;
  const auto regex = std::make_shared<const RE2>(pattern, RE2::Quiet);
  if (!regex->ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quoted(regex->error()),
                     "; write it in RE2's syntax, which has no look-around and "
                     "no back-references"));
  }
  return [regex](const std::string& text) {
    return RE2::PartialMatch(text, *regex);
  };
}

}  // namespace sidehare
