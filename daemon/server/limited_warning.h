#ifndef SIDEHARE_DAEMON_SERVER_LIMITED_WARNING_H_
#define SIDEHARE_DAEMON_SERVER_LIMITED_WARNING_H_

#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"
#include "daemon/base/log.h"
#include "daemon/base/time.h"

namespace sidehare {

// A warning that others can cause at any rate: a few are logged each minute,
// and the next one says how many were left out. Thread-safe.
class LimitedWarning {
 public:
  explicit LimitedWarning(std::string event) : event_(std::move(event)) {}

  void Write(absl::string_view error) {
    constexpr int kLinesPerMinute = 5;
    const std::lock_guard lock(mutex_);
    if (const TimePoint now = Now(); now >= minute_ends_) {
      minute_ends_ = now + std::chrono::minutes(1);
      written_ = 0;
    }
    if (written_ == kLinesPerMinute) {
      ++left_out_;
      return;
    }
    ++written_;
    if (left_out_ == 0) return Log(LogLevel::kWarn, event_, {{"error", error}});
    Log(LogLevel::kWarn, event_,
        {{"error", error}, {"left_out", std::exchange(left_out_, 0)}});
  }

 private:
  const std::string event_;
  std::mutex mutex_;
  TimePoint minute_ends_;
  int written_ = 0;
  uint64_t left_out_ = 0;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_LIMITED_WARNING_H_
