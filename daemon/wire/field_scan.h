#ifndef SIDEHARE_DAEMON_WIRE_FIELD_SCAN_H_
#define SIDEHARE_DAEMON_WIRE_FIELD_SCAN_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

// Finds where encoded fields begin and end without decoding them, which
// rabbitmq-c cannot do: its decoder follows any depth until the stack ends.
namespace sidehare {

// Before a long string, a byte array, a list or a table.
inline constexpr size_t kLengthBytes = 4;

uint64_t ReadBigEndian(absl::string_view bytes);
void AppendBigEndian(uint64_t number, size_t width, std::string& out);

// Each of these removes what it returns from the front of `bytes`, and is empty
// if that is cut short.
std::optional<absl::string_view> TakeBytes(size_t count,
                                           absl::string_view& bytes);
// Without the length that comes first.
std::optional<absl::string_view> TakeShortString(absl::string_view& bytes);
std::optional<absl::string_view> TakeLongString(absl::string_view& bytes);
// The type letter and the value. Also empty for an unknown letter.
std::optional<absl::string_view> TakeField(absl::string_view& bytes);

// OK if a table's `entries` are well formed at every level, and nested no
// deeper than the API allows. Only then is it safe to decode them.
absl::Status CheckEntries(absl::string_view entries);

absl::Status MalformedFieldsError();
absl::Status FieldsTooDeepError();

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_WIRE_FIELD_SCAN_H_
