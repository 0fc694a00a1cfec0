#include "daemon/server/drain.h"

#include <utility>

#include "daemon/base/log.h"

namespace sidehare {
namespace {

constexpr Duration kQuietTime = std::chrono::seconds(1);
constexpr Duration kCheckInterval = std::chrono::milliseconds(20);

}  // namespace

Drain::Drain(Bus& bus, GrpcServer& server, Task done)
    : bus_(bus),
      server_(server),
      done_(std::move(done)),
      deadline_(Now() + bus.config().server.shutdown_timeout),
      activity_(server.activity()),
      timer_(bus.loop()) {
  Log(LogLevel::kInfo, "shutting down");
  bus_.Drain();
  Check();
}

void Drain::Check() {
  const TimePoint now = Now();
  const bool busy = bus_.Busy() || server_.answering();
  const uint64_t activity = server_.activity();
  if (std::exchange(activity_, activity) != activity || busy) {
    quiet_since_ = now;
  }
  if (now - quiet_since_ < kQuietTime && now < deadline_) {
    return timer_.After(kCheckInterval, [this] { Check(); });
  }
  if (busy) {
    Log(LogLevel::kWarn,
        "shutdown_timeout has passed; what is unsettled returns to its queue");
  }
  bus_.Close([this] { server_.Shutdown(std::move(done_)); });
}

}  // namespace sidehare
