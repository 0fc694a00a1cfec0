#ifndef SIDEHARE_DAEMON_CONFIG_LISTEN_ADDRESS_H_
#define SIDEHARE_DAEMON_CONFIG_LISTEN_ADDRESS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sidehare {

// Whether it has only the characters of a DNS name or an IPv4 address.
bool IsHostName(absl::string_view host);

// A Unix socket, or a TCP host and port.
struct ListenAddress {
  // "unix:PATH" or "HOST:PORT".
  std::string ToString() const;

  bool is_unix() const { return !path.empty(); }
  // Whether only this machine can reach it.
  bool IsLocal() const;

  std::string path;
  // A name, or an address without brackets.
  std::string host;
  uint16_t port = 0;
};

// Reads "unix:PATH", "unix:///PATH", "HOST:PORT", "[IPV6]:PORT", or ":PORT" for
// every IPv4 address.
absl::StatusOr<ListenAddress> ParseListenAddress(absl::string_view text);

// Where a daemon is if nobody says: $SIDEHARE_ADDRESS alone if that is set,
// else a socket in $XDG_RUNTIME_DIR if that is set, and the system-wide socket.
// The daemon listens on the first, and clients try each in turn.
std::vector<std::string> DefaultAddresses();

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_CONFIG_LISTEN_ADDRESS_H_
