#ifndef SIDEHARE_OPTIONS_H_
#define SIDEHARE_OPTIONS_H_

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace sidehare::client {

using Duration = std::chrono::milliseconds;

// Paths of PEM files.
struct Tls {
  // If empty: gRPC's default roots.
  std::string ca_file;
  // Both or neither.
  std::string cert_file;
  std::string key_file;
  // The name in the daemon's certificate. If empty: the address's host.
  std::string server_name;
};

struct Options {
  // "unix:PATH" or "HOST:PORT". If empty: the first of DefaultAddresses() that
  // answers.
  std::string address;
  std::optional<Tls> tls;
  // Space around it is dropped, so a file's whole content will do.
  std::string token;
  // How long Connect and later calls wait for a daemon that is starting.
  Duration connect_timeout = std::chrono::seconds(30);
  // How long a publish waits for its outcome, across restarts of the daemon.
  // Keep it above the daemon's own `publish_timeout`, whose errors say more.
  Duration publish_timeout = std::chrono::seconds(60);
  // Publishing blocks while this much is unconfirmed.
  size_t max_buffered_messages = 10000;
  size_t max_buffered_bytes = size_t{32} << 20;
  // Takes a line about a failed handler or a lost stream, on any thread. If
  // empty, lines go to standard error.
  std::function<void(const std::string&)> log;
};

// $SIDEHARE_ADDRESS alone if it is set, since another daemon may belong to
// another application. Otherwise the sockets in $XDG_RUNTIME_DIR and /run.
std::vector<std::string> DefaultAddresses();

}  // namespace sidehare::client

#endif  // SIDEHARE_OPTIONS_H_
