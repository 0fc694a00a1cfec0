#ifndef SIDEHARE_DAEMON_CLI_GRAPH_H_
#define SIDEHARE_DAEMON_CLI_GRAPH_H_

#include <string>

#include "daemon/config/config.h"

namespace sidehare::cli {

// The file's routing, exchanges, queues and bindings as a Mermaid flowchart.
// Helper queues are left out.
std::string MermaidGraph(const Config& config);

}  // namespace sidehare::cli

#endif  // SIDEHARE_DAEMON_CLI_GRAPH_H_
