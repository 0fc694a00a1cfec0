#include "daemon/base/limited_log.h"

#include <utility>

namespace sidehare {

void LimitedLog::Write(LogLevel level, absl::string_view event,
                       std::initializer_list<LogField> fields) {
  const std::lock_guard lock(mutex_);
  if (const TimePoint now = Now(); now >= minute_ends_) {
    minute_ends_ = now + std::chrono::minutes(1);
    written_ = 0;
  }
  if (written_ == limit_) {
    ++left_out_;
    return;
  }
  ++written_;
  if (left_out_ > 0) {
    Log(LogLevel::kWarn, "lines like the next were left out",
        {{"count", std::exchange(left_out_, 0)}});
  }
  Log(level, event, fields);
}

}  // namespace sidehare
