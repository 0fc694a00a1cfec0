#ifndef SIDEHARE_DAEMON_SERVER_RELOADER_H_
#define SIDEHARE_DAEMON_SERVER_RELOADER_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/base/event_loop.h"
#include "daemon/bus/bus.h"
#include "daemon/server/systemd.h"

namespace sidehare {

// Applies the file's log settings, and logs its warnings.
void ApplyLogSettings(const Config& config);

// Reads the file again and applies it: all that can change without a restart
// or, if it is bad, nothing. It must live for as long as the process.
class Reloader {
 public:
  Reloader(std::string path, Bus& bus, Systemd& systemd);

  // During a reload, asks for one more after it. Does nothing in a shutdown.
  void Reload();

  bool failed() const { return failed_; }
  // The keys in which the last good file differs from what is running.
  const std::vector<std::string>& waiting_for_restart() const {
    return waiting_for_restart_;
  }

 private:
  struct Change {
    Config config;
    Chains chains;
    std::vector<std::string> waiting_for_restart;
  };

  // Off the loop. It may read the running configuration, since only Apply
  // changes that.
  absl::StatusOr<Change> Read() const;
  void OnRead(absl::StatusOr<Change> change);
  void KeepBusesInUse(Change& change) const;
  void DeclareTopology();
  void Apply();
  void Finish();

  const std::string path_;
  Bus& bus_;
  Systemd& systemd_;
  bool reloading_ = false;
  bool again_ = false;
  // Waits for its topology.
  std::optional<Change> change_;
  Lifetime declaring_;
  Timer patience_;
  bool failed_ = false;
  std::vector<std::string> waiting_for_restart_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_RELOADER_H_
