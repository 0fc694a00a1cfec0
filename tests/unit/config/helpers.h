#ifndef SIDEHARE_TESTS_UNIT_CONFIG_HELPERS_H_
#define SIDEHARE_TESTS_UNIT_CONFIG_HELPERS_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

#include "daemon/config/load.h"

namespace sidehare {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// Tests run from the source root, so relative paths start at config/.
inline constexpr char kPath[] = "config/t.yaml";

// Throws, and so fails the test, if the text is refused.
inline Config Parsed(const std::string& text) {
  absl::StatusOr<Config> config = ParseConfig(text, kPath);
  EXPECT_EQ(config.status(), absl::OkStatus());
  return std::move(config).value();
}

inline std::string Errors(const std::string& text) {
  return std::string(ParseConfig(text, kPath).status().message());
}

// A file with the transport "amqp", and `rest` from line 2.
inline std::string WithTop(const std::string& rest) {
  return "transports: {amqp: {dsn: 'amqp://h'}}\n" + rest;
}

// A file with the transport "amqp", and its options from line 4.
inline std::string WithOptions(const std::string& options,
                               const std::string& dsn = "amqp://h") {
  return "transports:\n  amqp:\n    dsn: " + dsn + "\n    options: {" +
         options + "}\n";
}

inline TransportConfig Transport(const std::string& text) {
  return Parsed(text).transports.at("amqp");
}

// Each file has exactly one error, with the given words in it.
inline void ExpectOneErrorEach(
    std::initializer_list<std::pair<std::string, std::string>> cases) {
  for (const auto& [text, words] : cases) {
    EXPECT_THAT(Errors(text), AllOf(HasSubstr(words), Not(HasSubstr("\n"))))
        << text.substr(0, 200);
  }
}

// NOLINTBEGIN(concurrency-mt-unsafe): these tests have one thread.
class ScopedVariable {
 public:
  // Null unsets it.
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    Set(value);
  }
  ~ScopedVariable() { Set(old_ ? old_->c_str() : nullptr); }

  void Set(const char* value) const {
    value == nullptr ? unsetenv(name_) : setenv(name_, value, 1);
  }

 private:
  const char* name_;
  std::optional<std::string> old_;
};
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace sidehare

#endif  // SIDEHARE_TESTS_UNIT_CONFIG_HELPERS_H_
