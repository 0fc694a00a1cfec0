#ifndef SIDEHARE_DAEMON_SERVER_METRICS_H_
#define SIDEHARE_DAEMON_SERVER_METRICS_H_

#include <string>

#include "daemon/bus/bus.h"

namespace sidehare {

// What the metrics show besides the bus.
struct ProcessFacts {
  double start_unix_seconds = 0;
  bool reload_failed = false;
  bool restart_needed = false;
};

// In Prometheus's text format. All is read from the loop's plain counters at
// this moment. Label values come from the configuration, never from a call.
std::string RenderMetrics(const Bus& bus, const ProcessFacts& process);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_METRICS_H_
