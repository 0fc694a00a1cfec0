#ifndef SIDEHARE_DAEMON_BASE_LIMITED_LOG_H_
#define SIDEHARE_DAEMON_BASE_LIMITED_LOG_H_

#include <cstdint>
#include <initializer_list>
#include <mutex>

#include "absl/strings/string_view.h"
#include "daemon/base/log.h"
#include "daemon/base/time.h"

namespace sidehare {

// For lines that others can cause at any rate: a few are logged each minute,
// and a later one says how many were left out. Thread-safe.
class LimitedLog {
 public:
  explicit LimitedLog(int lines_per_minute = 5) : limit_(lines_per_minute) {}

  // As Log.
  void Write(LogLevel level, absl::string_view event,
             std::initializer_list<LogField> fields);

 private:
  const int limit_;
  std::mutex mutex_;
  TimePoint minute_ends_;
  int written_ = 0;
  uint64_t left_out_ = 0;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BASE_LIMITED_LOG_H_
