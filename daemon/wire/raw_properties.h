#ifndef SIDEHARE_DAEMON_WIRE_RAW_PROPERTIES_H_
#define SIDEHARE_DAEMON_WIRE_RAW_PROPERTIES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "sidehare/v1/message.pb.h"

namespace sidehare {

// Encoded properties, opened for editing. Header values are not decoded, so
// whatever is left alone keeps its bytes: its integer width, its order, any
// depth of nesting, bad UTF-8.
struct RawProperties {
  struct Header {
    std::string name;
    // The type letter, then the value as it is on the wire.
    std::string field;
  };

  // Fails only where the properties or the top level of the headers are cut
  // short or have an unknown type letter.
  static absl::StatusOr<RawProperties> Parse(absl::string_view properties);

  // May be longer than a frame allows. Header names and string properties are
  // cut to 255 bytes.
  std::string Serialize() const;

  const Header* Find(absl::string_view name) const;
  // Empty unless the header is a long string or a byte array.
  std::optional<std::string> FindString(absl::string_view name) const;
  // Empty unless the header is an integer, of any width.
  std::optional<int64_t> FindInt(absl::string_view name) const;
  // Empty unless the header is one that the API can express.
  std::optional<v1::Value> FindValue(absl::string_view name) const;

  // These replace any header of that name. Integers are signed 64-bit.
  void SetString(absl::string_view name, absl::string_view value);
  void SetInt(absl::string_view name, int64_t value);
  // Fails, and changes nothing, for a value that AMQP cannot carry.
  absl::Status SetValue(absl::string_view name, const v1::Value& value);
  void Remove(absl::string_view name);
  // Does nothing if there is no header `from`.
  void Rename(absl::string_view from, absl::string_view to);

  std::optional<std::string> content_type;
  std::optional<std::string> content_encoding;
  // Left out of the result if empty.
  std::vector<Header> headers;
  std::optional<uint8_t> delivery_mode;
  std::optional<uint8_t> priority;
  std::optional<std::string> correlation_id;
  std::optional<std::string> reply_to;
  std::optional<std::string> expiration;
  std::optional<std::string> message_id;
  std::optional<uint64_t> timestamp;
  std::optional<std::string> type;
  std::optional<std::string> user_id;
  std::optional<std::string> app_id;
  std::optional<std::string> cluster_id;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_WIRE_RAW_PROPERTIES_H_
