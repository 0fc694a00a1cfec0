#ifndef SIDEHARE_DAEMON_SERVER_UNIX_SOCKET_H_
#define SIDEHARE_DAEMON_SERVER_UNIX_SOCKET_H_

#include <string>

#include "absl/status/status.h"

namespace sidehare {

// Makes the socket's folder, and makes sure that binding, which replaces what
// is there, would replace nothing but a socket that nobody listens on.
absl::Status PrepareUnixSocket(const std::string& path);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_UNIX_SOCKET_H_
