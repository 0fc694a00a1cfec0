#ifndef SIDEHARE_DAEMON_BASE_TIME_H_
#define SIDEHARE_DAEMON_BASE_TIME_H_

#include <chrono>
#include <cstdint>
#include <string>

namespace sidehare {

using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::steady_clock::time_point;

inline TimePoint Now() { return std::chrono::steady_clock::now(); }

// The wall clock, for times that are stored or that other machines read.
int64_t UnixMillisNow();

// Rounded up, so that a delay is never cut short.
inline int64_t CeilMillis(Duration duration) {
  return std::chrono::ceil<std::chrono::milliseconds>(duration).count();
}

// As the configuration writes it: "1h30m", "250ms".
std::string FormatDuration(Duration duration);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BASE_TIME_H_
