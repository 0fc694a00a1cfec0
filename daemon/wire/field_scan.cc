#include "daemon/wire/field_scan.h"

#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"
#include "daemon/model/topology.h"

namespace sidehare {
namespace {

std::optional<absl::string_view> TakeCounted(size_t length_width,
                                             absl::string_view& bytes) {
  const auto length = TakeBytes(length_width, bytes);
  if (!length) return std::nullopt;
  return TakeBytes(ReadBigEndian(*length), bytes);
}

std::optional<absl::string_view> TakeValue(char letter,
                                           absl::string_view& bytes) {
  switch (letter) {
    case 'V':
      return TakeBytes(0, bytes);
    case 't':
    case 'b':
    case 'B':
      return TakeBytes(1, bytes);
    case 's':
    case 'u':
      return TakeBytes(2, bytes);
    case 'I':
    case 'i':
    case 'f':
      return TakeBytes(4, bytes);
    case 'D':
      return TakeBytes(5, bytes);
    case 'l':
    case 'L':
    case 'd':
    case 'T':
      return TakeBytes(8, bytes);
    case 'S':
    case 'x':
    case 'A':
    case 'F':
      return TakeLongString(bytes);
    default:
      return std::nullopt;
  }
}

absl::Status CheckItems(absl::string_view items, bool named, int depth) {
  if (depth > kMaxArgumentNesting) return FieldsTooDeepError();
  while (!items.empty()) {
    if (named && !TakeShortString(items)) return MalformedFieldsError();
    const auto field = TakeField(items);
    if (!field) return MalformedFieldsError();
    const char letter = field->front();
    if (letter != 'A' && letter != 'F') continue;
    RETURN_IF_ERROR(
        CheckItems(field->substr(1 + kLengthBytes), letter == 'F', depth + 1));
  }
  return absl::OkStatus();
}

}  // namespace

uint64_t ReadBigEndian(absl::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes) {
    number = number << 8 | static_cast<uint8_t>(byte);
  }
  return number;
}

void AppendBigEndian(uint64_t number, size_t width, std::string& out) {
  while (width-- > 0) out.push_back(static_cast<char>(number >> (8 * width)));
}

std::optional<absl::string_view> TakeBytes(size_t count,
                                           absl::string_view& bytes) {
  if (bytes.size() < count) return std::nullopt;
  const absl::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

std::optional<absl::string_view> TakeShortString(absl::string_view& bytes) {
  return TakeCounted(1, bytes);
}

std::optional<absl::string_view> TakeLongString(absl::string_view& bytes) {
  return TakeCounted(kLengthBytes, bytes);
}

std::optional<absl::string_view> TakeField(absl::string_view& bytes) {
  const absl::string_view whole = bytes;
  if (!TakeBytes(1, bytes) || !TakeValue(whole.front(), bytes)) {
    return std::nullopt;
  }
  return whole.substr(0, whole.size() - bytes.size());
}

absl::Status CheckEntries(absl::string_view entries) {
  return CheckItems(entries, /*named=*/true, /*depth=*/0);
}

absl::Status MalformedFieldsError() {
  return absl::InvalidArgumentError(
      "the headers are cut short, or have a type that AMQP does not know");
}

absl::Status FieldsTooDeepError() {
  return absl::InvalidArgumentError(absl::StrCat(
      "the headers are nested more than ", kMaxArgumentNesting, " deep"));
}

}  // namespace sidehare
