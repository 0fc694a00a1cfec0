#include "daemon/transport/amqp/connector.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/ids.h"

namespace sidehare::amqp {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

constexpr Duration kLogInterval = 60s;
// For a broker that accepts us and drops us at once.
constexpr Backoff kBriefConnectBackoff = {.delay = 25ms, .max_delay = 1s};

}  // namespace

Connector::Connector(EventLoop& loop, const TransportConfig& config,
                     Listener& listener)
    : loop_(loop), config_(config), listener_(listener), retry_(loop) {
  Connect();
}

const BrokerAddress& Connector::address() const {
  return config_.connection.addresses[host_];
}

void Connector::Connect() {
  const auto connect = [this](std::unique_ptr<Connection>& connection,
                              absl::string_view role) {
    connection = std::make_unique<Connection>(
        loop_, config_.connection, address(), role,
        Connection::Events{.opened = [this] { OnOpened(); },
                           .closed =
                               [this, &connection](const absl::Status& why) {
                                 if (closed_ == nullptr) return OnClosed(why);
                                 connection.reset();
                                 if (!publishing_ && !consuming_) closed_();
                               },
                           .flow = [this] { OnFlow(); }});
  };
  connect(publishing_, "publishing");
  connect(consuming_, "consuming");
}

void Connector::Close(Task done) {
  retry_.Cancel();
  problem_ = "the daemon is shutting down";
  if (std::exchange(up_, false)) {
    listener_.OnDown(absl::UnavailableError(problem_));
  }
  if (publishing_ == nullptr) return done();
  closed_ = std::move(done);
  publishing_->Close();
  consuming_->Close();
}

void Connector::OnOpened() {
  if (!publishing_->open() || !consuming_->open()) return;
  log_.Write(LogLevel::kInfo, connects_ == 0 ? "connected" : "reconnected",
             {{"transport", config_.name}, {"address", address().ToString()}});
  up_ = true;
  blocked_ = false;
  up_since_ = Now();
  ++connects_;
  failures_ = 0;
  listener_.OnUp();
}

void Connector::OnClosed(const absl::Status& why) {
  problem_ = absl::StrCat(address().ToString(), ": ", why.message());
  const bool was_up = std::exchange(up_, false);
  if (was_up) {
    log_.Write(LogLevel::kWarn, "connection lost; reconnecting",
               {{"transport", config_.name}, {"error", problem_}});
    listener_.OnDown(why);
  }
  Connection::Dismiss(std::move(publishing_));
  Connection::Dismiss(std::move(consuming_));
  host_ = (host_ + 1) % config_.connection.addresses.size();
  retry_.After(was_up ? PauseAfterLoss() : PauseAfterFailure(),
               [this] { Connect(); });
}

Duration Connector::PauseAfterLoss() {
  brief_connects_ = Now() - up_since_ < 1s ? brief_connects_ + 1 : 0;
  return brief_connects_ < 2 ? Duration::zero()
                             : kBriefConnectBackoff.After(brief_connects_ - 1);
}

Duration Connector::PauseAfterFailure() {
  const size_t hosts = config_.connection.addresses.size();
  if (++failures_ <= hosts || Now() >= next_log_) {
    next_log_ = Now() + kLogInterval;
    log_.Write(LogLevel::kWarn, "cannot connect; will keep trying",
               {{"transport", config_.name},
                {"error", problem_},
                {"failures", failures_}});
  }
  if (failures_ % hosts != 0) return Duration::zero();
  // Jitter keeps a fleet from returning all at once.
  return std::chrono::duration_cast<Duration>(
      config_.connection.reconnect.After(failures_ / hosts) *
      RandomBetween(0.5, 1));
}

void Connector::OnFlow() {
  if (!up_) return;
  const std::optional<std::string>& reason = publishing_->blocked();
  if (std::exchange(blocked_, reason.has_value()) != reason.has_value()) {
    if (reason) {
      log_.Write(LogLevel::kWarn, "the broker has blocked publishing",
                 {{"transport", config_.name}, {"reason", *reason}});
    } else {
      log_.Write(LogLevel::kInfo, "the broker takes publishes again",
                 {{"transport", config_.name}});
    }
  }
  listener_.OnFlow();
}

}  // namespace sidehare::amqp
