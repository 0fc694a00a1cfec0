#ifndef SIDEHARE_DAEMON_SERVER_SYSTEMD_H_
#define SIDEHARE_DAEMON_SERVER_SYSTEMD_H_

#include <deque>
#include <string>

#include "absl/functional/any_invocable.h"
#include "daemon/base/event_loop.h"

namespace sidehare {

// Tells the service manager at $NOTIFY_SOCKET, if there is one, how the daemon
// is, and feeds its watchdog from the loop, so that a stuck loop is restarted.
//
// sd_notify would block the loop on a full socket, and would load seven
// libraries into every daemon, for the sake of one datagram.
class Systemd {
 public:
  // `status` gives the line that `systemctl status` shows.
  Systemd(EventLoop& loop, absl::AnyInvocable<std::string()> status);
  ~Systemd();

  // After the start, and after each reload.
  void Ready();
  void Reloading();
  void Stopping();

 private:
  void Tick();
  void Send(std::string fields);
  void Flush();

  const std::string address_;
  const Duration watchdog_;
  absl::AnyInvocable<std::string()> status_;
  int socket_ = -1;
  std::string told_status_;
  std::deque<std::string> unsent_;
  Timer tick_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_SYSTEMD_H_
