#include "daemon/server/reloader.h"

#include <google/protobuf/util/message_differencer.h>

#include <memory>
#include <set>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "daemon/base/log.h"
#include "daemon/base/status_macros.h"
#include "daemon/bus/consumer.h"
#include "daemon/config/load.h"
#include "daemon/server/restart_settings.h"

namespace sidehare {
namespace {

// How long new routes wait for a slow broker to declare what they lead to.
constexpr Duration kDeclarePatience = std::chrono::seconds(10);

bool IsConnected(const Transport& transport) {
  v1::TransportStatus status;
  transport.Describe(status);
  return status.state() != v1::TRANSPORT_STATE_CONNECTING;
}

}  // namespace

void ApplyLogSettings(const Config& config) {
  ConfigureLog(config.log.level, config.log.format);
  for (const std::string& warning : config.warnings) {
    Log(LogLevel::kWarn, "configuration", {{"warning", warning}});
  }
}

Reloader::Reloader(std::string path, Bus& bus, Systemd& systemd)
    : path_(std::move(path)),
      bus_(bus),
      systemd_(systemd),
      patience_(bus.loop()) {}

void Reloader::Reload() {
  if (bus_.draining()) return;
  again_ = std::exchange(reloading_, true);
  if (again_) return;
  systemd_.Reloading();
  // A large file, many schemas or a slow disk must not hold up messages.
  std::thread([this] {
    bus_.loop().Post(
        [this, change = Read()]() mutable { OnRead(std::move(change)); });
  }).detach();
}

void Reloader::OnRead(absl::StatusOr<Change> change) {
  if (bus_.draining()) return;
  failed_ = !change.ok();
  if (failed_) {
    for (const absl::string_view fault :
         absl::StrSplit(change.status().message(), '\n', absl::SkipEmpty())) {
      Log(LogLevel::kError, "not reloaded; nothing has changed",
          {{"error", fault}});
    }
    return Finish();
  }
  change_ = *std::move(change);
  DeclareTopology();
}

absl::StatusOr<Reloader::Change> Reloader::Read() const {
  Change change;
  ASSIGN_OR_RETURN(change.config, LoadConfig(path_));
  change.waiting_for_restart =
      KeepRestartSettings(bus_.config(), change.config);
  ASSIGN_OR_RETURN(change.chains, BuildChains(bus_.loop(), change.config));
  return change;
}

// Without its bus, a stream's every delivery would fail and end up parked.
void Reloader::KeepBusesInUse(Change& change) const {
  std::set<std::string> used;
  for (const auto& [id, consumer] : bus_.consumers()) {
    used.insert(consumer->dispatcher().bus_name());
  }
  if (const auto& patterns = change.config.reactive_commons) {
    used.insert(patterns->bus);
  }
  for (const std::string& name : used) {
    const auto chain = bus_.FindChain(name);
    if (!name.empty() && chain.ok() &&
        change.chains.try_emplace(name, **chain).second) {
      change.waiting_for_restart.push_back(absl::StrCat("buses.", name));
    }
  }
}

// This comes first, so that no publish follows a new route to an exchange or a
// binding that is not there yet.
void Reloader::DeclareTopology() {
  patience_.After(kDeclarePatience, [this] { Apply(); });
  const auto all_declared =
      std::make_shared<Finally>(declaring_.Guard([this] { Apply(); }));
  for (const auto& [name, running] : bus_.config().transports) {
    const v1::Topology& topology = change_->config.transports.at(name).topology;
    if (google::protobuf::util::MessageDifferencer::Equals(running.topology,
                                                           topology)) {
      continue;
    }
    Transport& transport = *bus_.endpoints().at(name)->transport;
    transport.Maintain(kFileOwner, topology);
    // After a connect, publishes wait for the topology anyway.
    if (!IsConnected(transport)) continue;
    // Declarations are made in order, so an empty one tells when.
    transport.Declare(
        {}, /*keep=*/false,
        [hold = all_declared](const absl::Status&) mutable { hold.reset(); });
  }
}

void Reloader::Apply() {
  declaring_.Reset();
  patience_.Cancel();
  if (bus_.draining()) return;
  Change change = *std::exchange(change_, std::nullopt);
  KeepBusesInUse(change);
  ApplyLogSettings(change.config);
  bus_.Reconfigure(std::move(change.config), std::move(change.chains));
  waiting_for_restart_ = std::move(change.waiting_for_restart);
  for (const std::string& key : waiting_for_restart_) {
    Log(LogLevel::kWarn, "a change needs a restart", {{"key", key}});
  }
  Log(LogLevel::kInfo, "reloaded");
  Finish();
}

void Reloader::Finish() {
  reloading_ = false;
  systemd_.Ready();
  if (again_) Reload();
}

}  // namespace sidehare
