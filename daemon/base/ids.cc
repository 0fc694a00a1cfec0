#include "daemon/base/ids.h"

#include <array>
#include <bit>
#include <cstdint>

#include "absl/random/random.h"
#include "absl/strings/escaping.h"

namespace sidehare {
namespace {

using Uuid = std::array<uint8_t, 16>;

absl::BitGen& Generator() {
  thread_local absl::BitGen generator;
  return generator;
}

Uuid RandomUuid() {
  absl::BitGen& generator = Generator();
  auto bytes =
      std::bit_cast<Uuid>(std::array<uint64_t, 2>{generator(), generator()});
  bytes[6] = (bytes[6] & 0x0F) | 0x40;  // version 4
  bytes[8] = (bytes[8] & 0x3F) | 0x80;  // RFC 4122 variant
  return bytes;
}

}  // namespace

std::string NewUuid() {
  // Every publish needs one, so this writes in place.
  static constexpr char kDigits[] = "0123456789abcdef";
  std::string text(36, '-');
  char* out = text.data();
  int index = 0;
  for (const uint8_t byte : RandomUuid()) {
    if (index == 4 || index == 6 || index == 8 || index == 10) ++out;
    *out++ = kDigits[byte >> 4];
    *out++ = kDigits[byte & 0x0F];
    ++index;
  }
  return text;
}

std::string NewShortId() {
  const Uuid bytes = RandomUuid();
  return absl::WebSafeBase64Escape(
      {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

double RandomBetween(double low, double high) {
  return absl::Uniform(Generator(), low, high);
}

}  // namespace sidehare
