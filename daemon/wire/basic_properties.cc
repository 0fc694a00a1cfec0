#include "daemon/wire/basic_properties.h"

#include <array>
#include <cstdlib>
#include <optional>

#include "absl/strings/str_cat.h"
#include "daemon/model/topology.h"
#include "daemon/wire/content.h"
#include "daemon/wire/field_scan.h"

namespace sidehare {
namespace {

constexpr size_t kFlagsBytes = 2;
// Announces more flags, which no class of AMQP has.
constexpr amqp_flags_t kMoreFlags = 1;
constexpr char kHeadersBitOfFirstByte = AMQP_BASIC_HEADERS_FLAG >> 8;
// The flags, ten short strings, the delivery mode, priority and timestamp.
constexpr size_t kMaxPlainBytes =
    kFlagsBytes + (10 * (1 + kMaxNameBytes)) + 1 + 1 + 8;
static_assert(
    kMaxPlainBytes + kMaxArgumentsBytes <= kMaxPropertiesBytes,
    "valid headers must fit a frame, whatever the other properties are");

// Where the headers are, or would be.
std::optional<size_t> HeadersOffset(absl::string_view properties) {
  absl::string_view rest = properties;
  const auto flag_bytes = TakeBytes(kFlagsBytes, rest);
  if (!flag_bytes) return std::nullopt;
  const uint64_t flags = ReadBigEndian(*flag_bytes);
  if ((flags & kMoreFlags) != 0) return std::nullopt;
  for (const amqp_flags_t flag :
       {AMQP_BASIC_CONTENT_TYPE_FLAG, AMQP_BASIC_CONTENT_ENCODING_FLAG}) {
    if ((flags & flag) != 0 && !TakeShortString(rest)) return std::nullopt;
  }
  return properties.size() - rest.size();
}

absl::Status MalformedError() {
  return absl::InvalidArgumentError("the message's properties are malformed");
}

}  // namespace

absl::Status PropertiesReader::Read(absl::string_view properties) {
  const std::optional<size_t> offset = HeadersOffset(properties);
  if (!offset) return MalformedError();
  if ((properties[0] & kHeadersBitOfFirstByte) != 0) {
    absl::string_view rest = properties.substr(*offset);
    const auto entries = TakeLongString(rest);
    if (!entries) return MalformedError();
    header_entries_ = *entries;
    without_headers_ = absl::StrCat(properties.substr(0, *offset), rest);
    without_headers_[0] ^= kHeadersBitOfFirstByte;
    properties = without_headers_;
  }
  thread_local Pool pool;
  pool.Recycle();
  void* decoded = nullptr;
  if (amqp_decode_properties(AMQP_BASIC_CLASS, pool.get(), AsBytes(properties),
                             &decoded) < 0) {
    return MalformedError();
  }
  plain_ = *static_cast<amqp_basic_properties_t*>(decoded);
  return absl::OkStatus();
}

std::string WriteProperties(amqp_basic_properties_t& plain,
                            absl::string_view header_entries) {
  std::array<char, kMaxPlainBytes> buffer;  // Not cleared: every publish pays.
  const int size = amqp_encode_properties(AMQP_BASIC_CLASS, &plain,
                                          {buffer.size(), buffer.data()});
  if (size < 0) std::abort();  // The caller let a long string through.
  const absl::string_view encoded(buffer.data(), size);
  if (header_entries.empty()) return std::string(encoded);

  const size_t offset = HeadersOffset(encoded).value_or(kFlagsBytes);
  std::string length;
  AppendBigEndian(header_entries.size(), kLengthBytes, length);
  buffer[0] |= kHeadersBitOfFirstByte;
  return absl::StrCat(encoded.substr(0, offset), length, header_entries,
                      encoded.substr(offset));
}

}  // namespace sidehare
