#include "daemon/base/text.h"

#include <simdjson.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace sidehare {
namespace {

bool NeedsEscape(uint32_t code) {
  return (code < 0x20 && code != '\t') || (code >= 0x7F && code <= 0x9F) ||
         (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string ToJson(absl::string_view text) {
  return nlohmann::json(std::string(text))
      .dump(-1, ' ', /*ensure_ascii=*/false,
            nlohmann::json::error_handler_t::replace);
}

}  // namespace

bool IsUtf8(absl::string_view bytes) {
  return simdjson::validate_utf8(bytes.data(), bytes.size());
}

std::string ToUtf8(absl::string_view bytes) {
  if (IsUtf8(bytes)) return std::string(bytes);
  return nlohmann::json::parse(ToJson(bytes)).get<std::string>();
}

absl::string_view CutUtf8(absl::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  while (max_bytes > 0 && (text[max_bytes] & 0xC0) == 0x80) --max_bytes;
  return text.substr(0, max_bytes);
}

std::string Printable(absl::string_view text) {
  const std::string utf8 = ToUtf8(text);
  std::string result;
  result.reserve(utf8.size());
  for (size_t at = 0; at < utf8.size();) {
    const auto lead = static_cast<unsigned char>(utf8[at]);
    const size_t length = lead < 0x80   ? 1
                          : lead < 0xE0 ? 2
                          : lead < 0xF0 ? 3
                                        : 4;
    uint32_t code = length == 1 ? lead : lead & (0x7FU >> length);
    for (size_t i = 1; i < length; ++i) {
      code = (code << 6) | (utf8[at + i] & 0x3F);
    }
    if (NeedsEscape(code)) {
      absl::StrAppendFormat(&result, "\\u%04x", code);
    } else {
      result.append(utf8, at, length);
    }
    at += length;
  }
  return result;
}

std::string Quoted(absl::string_view text) {
  const bool plain = std::ranges::all_of(text, [](char c) {
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
  });
  return plain ? absl::StrCat("\"", text, "\"") : Printable(ToJson(text));
}

}  // namespace sidehare
