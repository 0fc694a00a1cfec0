#ifndef SIDEHARE_DAEMON_CONFIG_LOAD_H_
#define SIDEHARE_DAEMON_CONFIG_LOAD_H_

#include <string>

#include "absl/status/statusor.h"
#include "daemon/config/config.h"

namespace sidehare {

// Reads and checks a file, with variables from the environment. Connects to
// nothing. An error holds every fault found, one a line, in the file's order:
// "FILE:LINE: KEY: what is wrong; the mend". None shows a password.
absl::StatusOr<Config> LoadConfig(const std::string& path);

// The same for text that is said to come from `path`.
absl::StatusOr<Config> ParseConfig(const std::string& text,
                                   const std::string& path);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_CONFIG_LOAD_H_
