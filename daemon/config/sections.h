#ifndef SIDEHARE_DAEMON_CONFIG_SECTIONS_H_
#define SIDEHARE_DAEMON_CONFIG_SECTIONS_H_

#include <string>

#include "absl/strings/string_view.h"
#include "daemon/config/config.h"
#include "daemon/config/field.h"
#include "daemon/config/listen_address.h"
#include "daemon/model/topology.h"

// The readers of the file's parts. field.h explains how they work.
namespace sidehare {

inline constexpr Duration kMinTimeout = std::chrono::milliseconds(1);
inline constexpr Duration kMaxTimeout = std::chrono::hours(24);
inline constexpr uint32_t kMaxRetries = 1'000'000'000;
inline constexpr size_t kMaxSize = size_t{1} << 40;

// What reading a transport needs to know of the rest of the file.
struct TransportContext {
  absl::string_view name_space;
  bool takes_failures = false;
};

void ReadServer(const Field& field, ServerConfig& server);
void ReadTransport(const Field& field, const TransportContext& context,
                   TransportConfig& transport);
void ReadReactiveCommons(const Field& field, Config& config);

// The keys `exchange`, `exchanges` and `queues`. The transport's other settings
// must have been read.
void ReadTopology(Section& options, const TransportContext& context,
                  TransportConfig& transport);

// The keys `prefetch` and `ack_timeout`, over what `settings` inherits.
void ReadConsumerKeys(Section& keys, TransportKind kind,
                      QueueSettings& settings);
// The key `retry_strategy`, likewise.
void ReadRetryKey(Section& keys, RetryStrategy& retry);
// What the broker's consumer timeout must be for an `ack_timeout`.
Duration NeededConsumerTimeout(Duration ack_timeout);

// Values keep their YAML types. One with a variable in it is a string.
void ReadArguments(
    const Field& field, Arguments& arguments,
    Field::NamedVisitor on_read = [](auto&, auto&) {});

// Resolves a relative socket path.
bool ReadAddress(const Field& field, ListenAddress& address);

// Sets `out` to a name that must be among `known`, which is sorted. `what` is
// such as "bus".
bool ReadReference(const Field& field, absl::string_view what,
                   const std::vector<absl::string_view>& known,
                   std::string& out);

// The keys of a map, in order.
std::vector<absl::string_view> NamesOf(const auto& map) {
  std::vector<absl::string_view> names;
  names.reserve(map.size());
  for (const auto& [name, value] : map) names.emplace_back(name);
  return names;
}

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_CONFIG_SECTIONS_H_
