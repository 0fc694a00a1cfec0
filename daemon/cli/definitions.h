#ifndef SIDEHARE_DAEMON_CLI_DEFINITIONS_H_
#define SIDEHARE_DAEMON_CLI_DEFINITIONS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/config/config.h"

namespace sidehare::cli {

struct DefinitionsOptions {
  // Chooses the broker. May be empty if there is only one.
  std::string transport;
  // If empty: each transport's own.
  std::string user;
  bool permissions = true;
  // The names or patterns of the events that the application listens for.
  std::vector<std::string> events;
};

struct Definitions {
  // For `rabbitmqctl import_definitions`. It has no users, and so no passwords.
  std::string json;
  // What must be true of the broker before the import.
  std::vector<std::string> notes;
};

// All that the file's transports on one broker need, helper queues included.
absl::StatusOr<Definitions> BuildDefinitions(const Config& config,
                                             const DefinitionsOptions& options);

}  // namespace sidehare::cli

#endif  // SIDEHARE_DAEMON_CLI_DEFINITIONS_H_
