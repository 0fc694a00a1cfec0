#ifndef SIDEHARE_DAEMON_MODEL_CONTENT_TYPE_H_
#define SIDEHARE_DAEMON_MODEL_CONTENT_TYPE_H_

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"

namespace sidehare {

inline bool ClaimsJson(absl::string_view content_type) {
  const absl::string_view type = absl::StripAsciiWhitespace(
      content_type.substr(0, content_type.find(';')));
  return absl::EndsWithIgnoreCase(type, "/json") ||
         absl::EndsWithIgnoreCase(type, "+json");
}

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_MODEL_CONTENT_TYPE_H_
