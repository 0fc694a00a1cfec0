#ifndef SIDEHARE_DAEMON_SERVER_MONITORING_H_
#define SIDEHARE_DAEMON_SERVER_MONITORING_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "daemon/bus/bus.h"
#include "daemon/server/http_server.h"
#include "daemon/server/metrics.h"

namespace sidehare {

// Empty if the daemon is ready.
std::vector<std::string> WhyNotReady(const Bus& bus);

// The pages of `server.http`.
HttpResponse MonitoringPage(absl::string_view path, const Bus& bus,
                            const ProcessFacts& process);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_MONITORING_H_
