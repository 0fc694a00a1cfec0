#ifndef SIDEHARE_DAEMON_CONFIG_DSN_H_
#define SIDEHARE_DAEMON_CONFIG_DSN_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "daemon/config/config.h"

namespace sidehare {

inline constexpr absl::string_view kMemoryDsn = "in-memory://";
inline constexpr size_t kMaxHosts = 64;

// Reads an AMQP URI, which may list several hosts, or several URIs with commas
// between them. `defaults` gives the heartbeat and connect timeout for a URI
// without those parameters. An error holds no part of the text.
absl::StatusOr<std::vector<BrokerAddress>> ParseDsn(
    absl::string_view text, const BrokerAddress& defaults = {});

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_CONFIG_DSN_H_
