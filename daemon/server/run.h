#ifndef SIDEHARE_DAEMON_SERVER_RUN_H_
#define SIDEHARE_DAEMON_SERVER_RUN_H_

#include <string>

#include "absl/status/status.h"

namespace sidehare {

// Runs the daemon from this file until a signal has shut it down. Fails only
// if it cannot start, which a broker that is down does not cause.
absl::Status RunDaemon(const std::string& config_path);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_RUN_H_
