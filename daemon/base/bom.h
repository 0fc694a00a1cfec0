#ifndef SIDEHARE_DAEMON_BASE_BOM_H_
#define SIDEHARE_DAEMON_BASE_BOM_H_

#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

namespace sidehare {

// Without the byte order mark that some editors put in front of UTF-8.
inline absl::string_view WithoutBom(absl::string_view text) {
  return absl::StripPrefix(text, "\xEF\xBB\xBF");
}

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BASE_BOM_H_
