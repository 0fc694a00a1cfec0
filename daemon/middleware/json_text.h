#ifndef SIDEHARE_DAEMON_MIDDLEWARE_JSON_TEXT_H_
#define SIDEHARE_DAEMON_MIDDLEWARE_JSON_TEXT_H_

#include <nlohmann/json_fwd.hpp>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sidehare {

inline constexpr int kMaxJsonNesting = 128;

// The error continues a sentence, as "is not JSON...", and never quotes `text`.
absl::Status CheckJson(absl::string_view text);

// Also makes 1.0 the integer 1, as it is to JSON Schema.
absl::StatusOr<nlohmann::json> ParseJson(absl::string_view text);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_MIDDLEWARE_JSON_TEXT_H_
