#ifndef SIDEHARE_DAEMON_CLI_COMMAND_LINE_H_
#define SIDEHARE_DAEMON_CLI_COMMAND_LINE_H_

#include <variant>

#include "daemon/cli/commands.h"

namespace sidehare::cli {

struct ExitCode {
  int value;
};
using FileCommand = absl::Status (*)(const Invocation&);
using DaemonCommand = absl::Status (*)(Client&, const Invocation&);
using Action = std::variant<ExitCode, FileCommand, DaemonCommand>;

// Fills in `given`. An ExitCode means that help, the version or an error has
// been printed.
Action ParseCommandLine(int argc, const char* const* argv, Invocation& given);

}  // namespace sidehare::cli

#endif  // SIDEHARE_DAEMON_CLI_COMMAND_LINE_H_
