#include "daemon/cli/output.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <csignal>

#include "daemon/base/status_macros.h"
#include "daemon/base/time.h"
#include "daemon/cli/io.h"

namespace sidehare::cli {
namespace {

using std::chrono::microseconds;

// How soon a wait notices a signal that another thread has taken.
constexpr microseconds kMaxPoll = std::chrono::milliseconds(50);
// A reader may read only after we have exited, so the wait for it must end.
constexpr Duration kReaderPatience = std::chrono::seconds(2);

std::atomic<bool> interrupted = false;

}  // namespace

void CatchInterrupts() {
  struct sigaction action = {};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = SA_RESETHAND;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before = {};
    sigaction(number, &action, &before);
    // Under nohup.
    if (number == SIGHUP && before.sa_handler == SIG_IGN) {
      sigaction(number, &before, nullptr);
    }
  }
}

bool Interrupted() { return interrupted; }

Output::Output() {
  struct stat about = {};
  is_pipe_ = fstat(STDOUT_FILENO, &about) == 0 && S_ISFIFO(about.st_mode);
}

absl::Status Output::Write(absl::string_view record) {
  const bool reader_keeps_up = is_pipe_ && taken() == written_;
  while (!record.empty()) {
    // A writable pipe takes PIPE_BUF bytes without blocking.
    const absl::string_view part =
        is_pipe_ ? record.substr(0, PIPE_BUF) : record;
    if (is_pipe_) {
      const Events events = Poll(POLLOUT, kMaxPoll);
      if (events.reader_gone) return ReaderGoneError();
      if (!events.writable && Interrupted()) return absl::OkStatus();
      if (!events.writable) continue;
    }
    RETURN_IF_ERROR(Print(part));
    written_ += part.size();
    record.remove_prefix(part.size());
  }
  if (reader_keeps_up) WaitForReader();
  return absl::OkStatus();
}

uint64_t Output::taken() const {
  int unread = 0;
  if (is_pipe_) ioctl(STDOUT_FILENO, FIONREAD, &unread);
  // Others may write to the same pipe.
  return written_ - std::min<uint64_t>(unread, written_);
}

Output::Events Output::Poll(int16_t wanted, microseconds timeout) const {
  pollfd output = {.fd = STDOUT_FILENO, .events = wanted};
  const timespec limit = {.tv_nsec = Duration(timeout).count()};
  ppoll(&output, 1, &limit, nullptr);
  return {.writable = (output.revents & POLLOUT) != 0,
          .reader_gone = (output.revents & (POLLERR | POLLHUP)) != 0};
}

// Linux has no event for a pipe that has become empty.
void Output::WaitForReader() const {
  const TimePoint deadline = Now() + kReaderPatience;
  for (microseconds pause(10); taken() < written_ && Now() < deadline;
       pause = std::min(2 * pause, kMaxPoll)) {
    if (Poll(0, pause).reader_gone) return;
  }
}

}  // namespace sidehare::cli
