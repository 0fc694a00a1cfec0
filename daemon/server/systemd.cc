#include "daemon/server/systemd.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/limited_log.h"
#include "daemon/base/text.h"

namespace sidehare {
namespace {

constexpr Duration kStatusInterval = std::chrono::seconds(1);
// systemd drops a datagram of more than 4 KiB.
constexpr size_t kMaxStatusBytes = 1024;
constexpr size_t kMaxUnsent = 64;

absl::string_view Variable(const char* name) {
  return absl::NullSafeStringView(std::getenv(name));
}

// Zero if there is no watchdog, or it is meant for another process.
Duration WatchdogTime() {
  const absl::string_view owner = Variable("WATCHDOG_PID");
  uint64_t micros = 0;
  if ((!owner.empty() && owner != std::to_string(getpid())) ||
      !absl::SimpleAtoi(Variable("WATCHDOG_USEC"), &micros)) {
    return Duration::zero();
  }
  return std::chrono::microseconds(std::min<uint64_t>(micros, UINT32_MAX));
}

// Returns errno, or 0.
int SendDatagram(int socket, const std::string& to, const std::string& bytes) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  const size_t length = to.copy(address.sun_path, sizeof address.sun_path);
  // The abstract namespace.
  if (to.front() == '@') address.sun_path[0] = '\0';
  return sendto(socket, bytes.data(), bytes.size(), 0,
                reinterpret_cast<sockaddr*>(&address),
                offsetof(sockaddr_un, sun_path) + length) < 0
             ? errno
             : 0;
}

}  // namespace

Systemd::Systemd(EventLoop& loop, absl::AnyInvocable<std::string()> status)
    : address_(Variable("NOTIFY_SOCKET")),
      watchdog_(WatchdogTime()),
      status_(std::move(status)),
      tick_(loop) {
  if (address_.empty()) return;
  socket_ = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  tick_.After(Duration::zero(), [this] { Tick(); });
}

Systemd::~Systemd() {
  if (socket_ >= 0) close(socket_);
}

void Systemd::Ready() { Send("READY=1\n"); }

void Systemd::Reloading() {
  // Type=notify-reload knows by the time that this answers its signal.
  const auto now = std::chrono::duration_cast<std::chrono::microseconds>(
      Now().time_since_epoch());
  Send(absl::StrCat("RELOADING=1\nMONOTONIC_USEC=", now.count(), "\n"));
}

void Systemd::Stopping() { Send("STOPPING=1\n"); }

void Systemd::Tick() {
  const bool watched = watchdog_ != Duration::zero();
  Flush();
  if (unsent_.empty()) Send(watched ? "WATCHDOG=1\n" : "");
  tick_.After(
      watched ? std::min(kStatusInterval, watchdog_ / 3) : kStatusInterval,
      [this] { Tick(); });
}

// Adds the status, if that has changed.
void Systemd::Send(std::string fields) {
  if (address_.empty()) return;
  std::string status(CutUtf8(status_(), kMaxStatusBytes));
  // A line break in a queue's name would start another field.
  std::ranges::replace_if(status, absl::ascii_iscntrl, ' ');
  if (status != told_status_) absl::StrAppend(&fields, "STATUS=", status, "\n");
  told_status_ = std::move(status);
  if (fields.empty()) return;
  if (unsent_.size() == kMaxUnsent) unsent_.pop_front();
  unsent_.push_back(std::move(fields));
  Flush();
}

void Systemd::Flush() {
  static auto* const log = new LimitedLog;
  for (; !unsent_.empty(); unsent_.pop_front()) {
    const int error = SendDatagram(socket_, address_, unsent_.front());
    if (error == EAGAIN) return;
    if (error != 0) {
      log->Write(LogLevel::kWarn, "cannot notify systemd",
                 {{"error", std::generic_category().message(error)}});
    }
  }
}

}  // namespace sidehare
