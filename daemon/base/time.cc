#include "daemon/base/time.h"

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace sidehare {

int64_t UnixMillisNow() {
  return absl::ToUnixMillis(absl::FromChrono(std::chrono::system_clock::now()));
}

std::string FormatDuration(Duration duration) {
  return absl::FormatDuration(absl::FromChrono(duration));
}

}  // namespace sidehare
