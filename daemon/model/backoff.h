#ifndef SIDEHARE_DAEMON_MODEL_BACKOFF_H_
#define SIDEHARE_DAEMON_MODEL_BACKOFF_H_

#include <cstdint>

#include "daemon/base/time.h"

namespace sidehare {

struct Backoff {
  // The wait after the first, second... failure: `delay`, multiplied each time,
  // up to `max_delay`.
  Duration After(uint32_t failures) const;

  bool operator==(const Backoff&) const = default;

  Duration delay = std::chrono::seconds(1);
  double multiplier = 2;
  Duration max_delay = std::chrono::seconds(10);
};

// The longest that a publish or a retry can be delayed.
inline constexpr Duration kMaxDelay = std::chrono::days(30);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_MODEL_BACKOFF_H_
