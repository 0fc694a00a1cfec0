#ifndef SIDEHARE_DAEMON_BASE_TEXT_H_
#define SIDEHARE_DAEMON_BASE_TEXT_H_

#include <cstddef>
#include <string>

#include "absl/strings/string_view.h"

namespace sidehare {

bool IsUtf8(absl::string_view bytes);

// With U+FFFD for bytes that are not UTF-8, as a protobuf string must be.
std::string ToUtf8(absl::string_view bytes);

// At most `max_bytes`, without cutting a character in two.
absl::string_view CutUtf8(absl::string_view text, size_t max_bytes);

// As UTF-8, with \uXXXX for each character that could end a line, steer a
// terminal or turn the direction of text. JSON stays the same JSON.
std::string Printable(absl::string_view text);

// As a JSON string, quotes included. Users' text goes into errors and logs this
// way, so that it cannot end a line or reach a terminal as a control code.
std::string Quoted(absl::string_view text);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BASE_TEXT_H_
