#include "daemon/model/backoff.h"

#include <algorithm>
#include <cmath>

namespace sidehare {

Duration Backoff::After(uint32_t failures) const {
  if (delay <= Duration::zero()) return Duration::zero();
  // In floating point, where too many failures give infinity, not an overflow.
  const double wait = static_cast<double>(delay.count()) *
                      std::pow(multiplier, std::max(failures, 1U) - 1);
  if (wait >= static_cast<double>(max_delay.count())) return max_delay;
  return Duration(std::llround(wait));
}

}  // namespace sidehare
