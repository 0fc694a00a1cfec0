// The input is a configuration file. The only variable is ${DSN}, which has a
// password.

#include <array>
#include <cstdlib>
#include <random>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "daemon/config/load.h"
#include "daemon/model/topology.h"
#include "tests/fuzz/fuzz.h"

namespace sidehare {
namespace {

constexpr char kSecret[] = "Zq7secret";
constexpr char kPath[] = "config/fuzz.yaml";

bool SetEnvironment() {
  const std::string dsn = absl::StrCat("amqp://user:", kSecret, "@localhost");
  return clearenv() == 0 && setenv("DSN", dsn.c_str(), 1) == 0;
}

void CheckFinding(absl::string_view line, absl::string_view file) {
  const bool fit =
      IsOneLine(line) && absl::StartsWith(line, kPath) &&
      (!absl::StrContains(line, kSecret) || absl::StrContains(file, kSecret));
  if (!fit) std::fprintf(stderr, "%s\n", Quoted(line).c_str());
  REQUIRE(fit);
}

// What config.h promises to the rest of the daemon.
void CheckConfig(const Config& config) {
  const auto has_transport = [&](const std::string& name) {
    return config.transports.contains(name);
  };
  REQUIRE(!config.transports.empty() && !config.server.listen.empty());
  REQUIRE(config.buses.contains(config.default_bus));
  for (const std::string& name :
       {config.default_transport, config.failure_transport}) {
    REQUIRE(name.empty() || has_transport(name));
  }
  for (const auto& [type, target] : config.routing) {
    REQUIRE(target == kSyncTransport || has_transport(target));
  }
  if (config.reactive_commons) {
    REQUIRE(has_transport(config.reactive_commons->transport));
  }
  for (const auto& [name, transport] : config.transports) {
    REQUIRE(IsUtf8(name) && ClientCanParse(transport.topology));
    REQUIRE(transport.kind != TransportKind::kAmqp ||
            !transport.connection.addresses.empty());
    for (const v1::Queue& queue : transport.topology.queues()) {
      REQUIRE(ValidateQueue(queue).ok());
    }
    for (const v1::Exchange& exchange : transport.topology.exchanges()) {
      REQUIRE(ValidateExchange(exchange).ok());
    }
  }
}

void Fuzz(absl::string_view input) {
  static const bool kEnvironmentIsSet = SetEnvironment();
  REQUIRE(kEnvironmentIsSet);
  const absl::StatusOr<Config> config = ParseConfig(std::string(input), kPath);
  if (config.ok()) {
    CheckConfig(*config);
    for (const std::string& line : config->warnings) CheckFinding(line, input);
    return;
  }
  for (const absl::string_view line :
       absl::StrSplit(config.status().message(), '\n')) {
    CheckFinding(line, input);
  }
}

// Blind changes nearly always break the YAML or a key, and end the reading
// early. This puts an awkward word in the place of a word.
std::string WithWordReplaced(std::string text, unsigned seed) {
  static constexpr auto kWords =
      std::to_array<const char*>({"\"${DSN}\"",
                                  "\"unix:${DSN}${DSN}${DSN}${DSN}\"",
                                  "\"\"",
                                  "~",
                                  "[]",
                                  "{}",
                                  "[a, a]",
                                  "{a: 1}",
                                  R"("a\nb\e")",
                                  R"("\0")",
                                  "0",
                                  "-1",
                                  "1e999",
                                  ".nan",
                                  "4294967296",
                                  "9223372036854775807",
                                  "9999999999h",
                                  "0.0001ms",
                                  "99999GiB",
                                  "true",
                                  "false",
                                  "sync",
                                  "quorum",
                                  "stream",
                                  "headers",
                                  "amq.topic",
                                  "a"});
  constexpr char kBetweenWords[] = " \n:,[]{}";
  std::minstd_rand random(seed);
  const size_t begin =
      text.find_last_of(kBetweenWords, random() % (text.size() + 1)) + 1;
  const size_t size = text.find_first_of(kBetweenWords, begin) - begin;
  return text.replace(begin, size, kWords[random() % kWords.size()]);
}

}  // namespace
}  // namespace sidehare

FUZZ_TARGET(sidehare::Fuzz)

// Weak, since only libFuzzer has it.
extern "C" [[gnu::weak]] size_t LLVMFuzzerMutate(char* data, size_t size,
                                                 size_t max_size);

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size,
                                          size_t max_size, unsigned seed) {
  if (seed % 2 == 0) return LLVMFuzzerMutate(data, size, max_size);
  return sidehare::WithWordReplaced({data, size}, seed).copy(data, max_size);
}
