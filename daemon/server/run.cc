#include "daemon/server/run.h"

#include <asio/signal_set.hpp>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <utility>

#include "absl/strings/str_join.h"
#include "daemon/base/log.h"
#include "daemon/base/status_macros.h"
#include "daemon/bus/bus.h"
#include "daemon/config/load.h"
#include "daemon/server/grpc_server.h"
#include "sidehare/version.h"

namespace sidehare {
namespace {

constexpr Duration kQuietTime = std::chrono::seconds(1);
constexpr Duration kDrainCheckInterval = std::chrono::milliseconds(20);

class Daemon {
 public:
  absl::Status Run(Config config) {
    ASSIGN_OR_RETURN(Chains chains, BuildChains(loop_, config));
    bus_.emplace(loop_, std::move(config), std::move(chains));
    server_.emplace(*bus_);
    AwaitSignal();
    RETURN_IF_ERROR(server_->Start());
    Log(LogLevel::kInfo, "listening",
        {{"version", SIDEHARE_VERSION},
         {"address", absl::StrJoin(bus_->config().server.listen, " ")}});
    loop_.Run();
    server_->Join();
    return absl::OkStatus();
  }

 private:
  void AwaitSignal() {
    signals_.async_wait([this](const asio::error_code& error, int signal) {
      if (error) return;
      if (bus_->draining()) {
        FlushLog();
        std::_Exit(128 + signal);
      }
      Log(LogLevel::kInfo, "shutting down");
      bus_->Drain();
      quiet_since_ = Now();
      AwaitDrained(Now() + bus_->config().server.shutdown_timeout);
      AwaitSignal();
    });
  }

  // The application is finishing its work too, and may still need us.
  void AwaitDrained(TimePoint deadline) {
    const TimePoint now = Now();
    if (std::exchange(activity_, server_->activity()) != server_->activity()) {
      quiet_since_ = now;
    }
    const bool drained = !bus_->Busy() && now - quiet_since_ >= kQuietTime;
    if (!drained && now < deadline) {
      return drain_.After(kDrainCheckInterval,
                          [this, deadline] { AwaitDrained(deadline); });
    }
    if (bus_->Busy()) {
      Log(LogLevel::kWarn,
          "shutdown_timeout has passed; what is unsettled returns to its "
          "queue");
    }
    bus_->Close([this] { server_->Shutdown([this] { loop_.Stop(); }); });
  }

  EventLoop loop_;
  asio::signal_set signals_{loop_.context(), SIGINT, SIGTERM};
  std::optional<Bus> bus_;
  std::optional<GrpcServer> server_;
  Timer drain_{loop_};
  uint64_t activity_ = 0;
  TimePoint quiet_since_;
};

}  // namespace

absl::Status RunDaemon(const std::string& config_path) {
  ASSIGN_OR_RETURN(Config config, LoadConfig(config_path));
  ConfigureLog(config.log.level, config.log.format);
  for (const std::string& warning : config.warnings) {
    Log(LogLevel::kWarn, "configuration", {{"warning", warning}});
  }
  std::signal(SIGPIPE, SIG_IGN);
  // Never destroyed: callbacks that will not run any more still point into it,
  // and the process is about to end.
  static auto* const daemon = new Daemon;
  return daemon->Run(std::move(config));
}

}  // namespace sidehare
