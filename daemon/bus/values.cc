#include "daemon/bus/values.h"

#include "absl/strings/str_cat.h"
#include "daemon/model/backoff.h"

namespace sidehare {

absl::StatusOr<Duration> ReadDuration(absl::string_view field,
                                      const google::protobuf::Duration& value) {
  const std::chrono::seconds seconds(value.seconds());
  if (value.seconds() >= 0 && value.nanos() >= 0 &&
      seconds <= std::chrono::floor<std::chrono::seconds>(kMaxDelay)) {
    const Duration duration = seconds + Duration(value.nanos());
    if (duration <= kMaxDelay) return duration;
  }
  return absl::InvalidArgumentError(
      absl::StrCat(field, " must be from 0 to 30 days"));
}

absl::StatusOr<size_t> ReadMaxResponseBytes(uint32_t value) {
  constexpr size_t kLeast = 512;
  if (value == 0) return size_t{4} << 20;
  if (value >= kLeast) return value;
  return absl::InvalidArgumentError(
      absl::StrCat("max_response_bytes must be 0 or at least ", kLeast));
}

}  // namespace sidehare
