#include "daemon/server/run.h"

#include <asio/io_context.hpp>
#include <asio/signal_set.hpp>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/synchronization/mutex.h"
#include "daemon/base/log.h"
#include "daemon/base/loop_executor.h"
#include "daemon/base/status_macros.h"
#include "daemon/bus/bus.h"
#include "daemon/config/load.h"
#include "daemon/server/drain.h"
#include "daemon/server/grpc_server.h"
#include "daemon/server/library_logs.h"
#include "daemon/server/monitoring.h"
#include "daemon/server/reloader.h"
#include "daemon/server/systemd.h"
#include "sidehare/version.h"

namespace sidehare {
namespace {

class Daemon {
 public:
  Daemon(EventLoop& loop, const std::string& path, Config config, Chains chains)
      : loop_(loop),
        bus_(loop, std::move(config), std::move(chains)),
        reloader_(path, bus_, systemd_) {}

  absl::Status Run() {
    AwaitSignal();
    // First, since a failure after gRPC has started would leave its socket.
    RETURN_IF_ERROR(ServeHttp());
    RETURN_IF_ERROR(server_.Start());
    LogAddresses();
    // Not the broker's readiness: an outage must not fail the unit's start.
    systemd_.Ready();
    loop_.Run();
    server_.Join();
    return absl::OkStatus();
  }

 private:
  absl::Status ServeHttp() {
    const std::string& text = bus_.config().server.http;
    if (text.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const ListenAddress address, ParseListenAddress(text));
    const auto page = [this](absl::string_view path) {
      return MonitoringPage(
          path, bus_,
          {.start_unix_seconds = static_cast<double>(started_) / 1000,
           .reload_failed = reloader_.failed(),
           .restart_needed = !reloader_.waiting_for_restart().empty()});
    };
    ASSIGN_OR_RETURN(http_, HttpServer::Listen(loop_, address, page));
    return absl::OkStatus();
  }

  void LogAddresses() const {
    const std::string addresses = absl::StrJoin(
        server_.addresses(), " ",
        [](std::string* out, const auto& each) { *out += each.ToString(); });
    Log(LogLevel::kInfo, "listening",
        {{"version", SIDEHARE_VERSION}, {"address", addresses}});
    if (http_ == nullptr) return;
    Log(LogLevel::kInfo, "serving /healthz, /readyz and /metrics",
        {{"address", http_->address().ToString()}});
  }

  std::string StatusLine() const {
    const std::vector<std::string> reasons = WhyNotReady(bus_);
    return absl::StrCat(
        reasons.empty() ? "ready" : "not ready: ", absl::StrJoin(reasons, "; "),
        reloader_.failed() ? "; the last reload failed" : "",
        reloader_.waiting_for_restart().empty() ? "" : "; restart to apply ",
        absl::StrJoin(reloader_.waiting_for_restart(), ", "));
  }

  void AwaitSignal() {
    signals_.async_wait([this](const asio::error_code& error, int signal) {
      if (error) return;
      AwaitSignal();
      if (signal == SIGHUP) return reloader_.Reload();
      if (drain_) {
        FlushLog();
        std::_Exit(128 + signal);
      }
      drain_.emplace(bus_, server_, [this] { loop_.Stop(); });
      systemd_.Stopping();
    });
  }

  const int64_t started_ = UnixMillisNow();
  EventLoop& loop_;
  asio::signal_set signals_{LoopExecutor(loop_), SIGHUP, SIGINT, SIGTERM};
  Bus bus_;
  GrpcServer server_{bus_};
  std::unique_ptr<HttpServer> http_;
  Systemd systemd_{loop_, [this] { return StatusLine(); }};
  Reloader reloader_;
  std::optional<Drain> drain_;
};

}  // namespace

absl::Status RunDaemon(const std::string& config_path) {
  // Debian's Abseil would record every lock that gRPC takes.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  std::signal(SIGPIPE, SIG_IGN);
  // Until the loop takes it, it would end the process.
  std::signal(SIGHUP, SIG_IGN);
  ASSIGN_OR_RETURN(Config config, LoadConfig(config_path));
  ApplyLogSettings(config);
  CaptureLibraryLogs();
  // Never destroyed: callbacks that will not run any more still point into
  // these, and the process is about to end.
  static auto* const loop = new EventLoop;
  ASSIGN_OR_RETURN(Chains chains, BuildChains(*loop, config));
  static auto* const daemon =
      new Daemon(*loop, config_path, std::move(config), std::move(chains));
  return daemon->Run();
}

}  // namespace sidehare
