#include "daemon/server/monitoring.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "daemon/base/text.h"
#include "daemon/bus/status.h"

namespace sidehare {
namespace {

HttpResponse Readiness(const Bus& bus) {
  std::vector<std::string> reasons = WhyNotReady(bus);
  for (std::string& reason : reasons) reason = Quoted(reason);
  return {.status = reasons.empty() ? 200 : 503,
          .content_type = "application/json",
          .body = absl::StrCat(
              R"({"ready":)", reasons.empty() ? "true" : "false",
              R"(,"reasons":[)", absl::StrJoin(reasons, ","), "]}\n")};
}

}  // namespace

std::vector<std::string> WhyNotReady(const Bus& bus) {
  if (bus.draining()) return {"shutting down"};
  std::vector<std::string> reasons;
  const v1::GetStatusResponse status = DescribeTransports(bus);
  for (const v1::TransportStatus& transport : status.transports()) {
    if (transport.state() == v1::TRANSPORT_STATE_READY) continue;
    reasons.push_back(absl::StrCat(transport.name(), ": ",
                                   absl::StrJoin(transport.problems(), "; ")));
  }
  return reasons;
}

HttpResponse MonitoringPage(absl::string_view path, const Bus& bus,
                            const ProcessFacts& process) {
  if (path == "/healthz") return {.body = "ok\n"};
  if (path == "/readyz") return Readiness(bus);
  if (path == "/metrics") {
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
            .body = RenderMetrics(bus, process)};
  }
  return {.status = 404, .body = "try /healthz, /readyz or /metrics\n"};
}

}  // namespace sidehare
