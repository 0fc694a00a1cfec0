#include "daemon/base/event_loop.h"
#include "daemon/base/log.h"
#include "daemon/base/status_macros.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/graph.h"
#include "daemon/cli/io.h"
#include "daemon/config/json_schema.h"
#include "daemon/config/load.h"
#include "daemon/middleware/chain.h"
#include "daemon/server/run.h"

namespace sidehare::cli {

absl::Status Run(const Invocation& given) {
  absl::Status status = RunDaemon(given.config_path);
  FlushLog();
  return status;
}

absl::Status Check(const Invocation& given) {
  ASSIGN_OR_RETURN(const Config config, LoadConfig(given.config_path));
  for (const std::string& warning : config.warnings)
    Note("warning: " + warning);
  EventLoop loop;
  RETURN_IF_ERROR(BuildChains(loop, config).status());
  return Print(Printable(given.config_path) + " is valid\n");
}

absl::Status PrintDefinitions(const Invocation& given) {
  ASSIGN_OR_RETURN(const Config config, LoadConfig(given.config_path));
  ASSIGN_OR_RETURN(const Definitions definitions,
                   BuildDefinitions(config, given.definitions));
  RETURN_IF_ERROR(Print(definitions.json));
  for (const std::string& note : definitions.notes) Note("note: " + note);
  return absl::OkStatus();
}

absl::Status PrintGraph(const Invocation& given) {
  ASSIGN_OR_RETURN(const Config config, LoadConfig(given.config_path));
  return Print(MermaidGraph(config));
}

absl::Status PrintSchema(const Invocation&) {
  return Print(ConfigJsonSchema());
}

}  // namespace sidehare::cli
