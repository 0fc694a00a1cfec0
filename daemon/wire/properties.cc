#include "daemon/wire/properties.h"

#include <algorithm>
#include <array>
#include <limits>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/model/topology.h"
#include "daemon/wire/basic_properties.h"
#include "daemon/wire/field_table.h"

namespace sidehare {
namespace {

constexpr int64_t kNanosPerMilli = 1'000'000;
constexpr int64_t kNanosPerSecond = 1'000'000'000;

struct TextProperty {
  absl::string_view name;
  amqp_flags_t flag;
  amqp_bytes_t amqp_basic_properties_t::* wire;
  const std::string& (v1::Message::*get)() const;
  std::string* (v1::Message::*edit)();
};

using Wire = amqp_basic_properties_t;
using v1::Message;
constexpr std::array<TextProperty, 8> kTextProperties = {{
    {"type", AMQP_BASIC_TYPE_FLAG, &Wire::type, &Message::type,
     &Message::mutable_type},
    {"content_type", AMQP_BASIC_CONTENT_TYPE_FLAG, &Wire::content_type,
     &Message::content_type, &Message::mutable_content_type},
    {"content_encoding", AMQP_BASIC_CONTENT_ENCODING_FLAG,
     &Wire::content_encoding, &Message::content_encoding,
     &Message::mutable_content_encoding},
    {"message_id", AMQP_BASIC_MESSAGE_ID_FLAG, &Wire::message_id,
     &Message::message_id, &Message::mutable_message_id},
    {"correlation_id", AMQP_BASIC_CORRELATION_ID_FLAG, &Wire::correlation_id,
     &Message::correlation_id, &Message::mutable_correlation_id},
    {"reply_to", AMQP_BASIC_REPLY_TO_FLAG, &Wire::reply_to, &Message::reply_to,
     &Message::mutable_reply_to},
    {"app_id", AMQP_BASIC_APP_ID_FLAG, &Wire::app_id, &Message::app_id,
     &Message::mutable_app_id},
    {"user_id", AMQP_BASIC_USER_ID_FLAG, &Wire::user_id, &Message::user_id,
     &Message::mutable_user_id},
}};

absl::StatusOr<std::string> ToExpiration(
    const google::protobuf::Duration& ttl) {
  if (ttl.seconds() < 0 || ttl.nanos() < 0) {
    return absl::InvalidArgumentError(
        "ttl is negative; leave it unset for a message that never expires");
  }
  if (ttl.nanos() >= kNanosPerSecond) {
    return absl::InvalidArgumentError("ttl has a second or more in its nanos");
  }
  // Rounded up: to the broker, 0 means "now or never".
  const int64_t millis = (std::min(ttl.seconds(), kMaxTtlMillis) * 1000) +
                         ((ttl.nanos() + kNanosPerMilli - 1) / kNanosPerMilli);
  if (millis > kMaxTtlMillis) {
    return absl::InvalidArgumentError(
        "ttl is longer than RabbitMQ's limit of ten years; leave it unset for "
        "a message that never expires");
  }
  return absl::StrCat(millis);
}

absl::StatusOr<absl::string_view> EncodeHeaders(const Arguments& headers) {
  if (const absl::Status status = ValidateArguments(headers); !status.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("headers: ", status.message()));
  }
  for (const char* name : {"CC", "BCC"}) {
    const auto found = headers.find(name);
    if (found == headers.end()) continue;
    if (!found->second.has_list_value() ||
        !std::ranges::all_of(found->second.list_value().values(),
                             &v1::Value::has_string_value)) {
      return absl::InvalidArgumentError(
          absl::StrCat("header ", Quoted(name),
                       " must be a list of strings: RabbitMQ reads it as more "
                       "routing keys"));
    }
  }
  return EncodeEntries(headers);
}

void SetTimestamp(uint64_t count, google::protobuf::Timestamp& timestamp) {
  uint64_t per_second = 1;
  while (count / per_second > kMaxTimestampSeconds) per_second *= 1000;
  timestamp.set_seconds(static_cast<int64_t>(count / per_second));
  timestamp.set_nanos(
      static_cast<int32_t>(count % per_second * kNanosPerSecond / per_second));
}

}  // namespace

absl::StatusOr<std::string> EncodeProperties(const v1::Message& message) {
  Wire plain{};
  plain._flags = AMQP_BASIC_DELIVERY_MODE_FLAG;
  plain.delivery_mode = message.transient() ? AMQP_DELIVERY_NONPERSISTENT
                                            : AMQP_DELIVERY_PERSISTENT;
  for (const TextProperty& property : kTextProperties) {
    const std::string& text = (message.*property.get)();
    if (text.empty()) continue;
    if (text.size() > kMaxNameBytes) {
      return absl::InvalidArgumentError(absl::StrCat(
          property.name, " is ", text.size(),
          " bytes long, and AMQP allows 255; shorten it or use a header"));
    }
    plain._flags |= property.flag;
    plain.*property.wire = AsBytes(text);
  }
  if (message.priority() > std::numeric_limits<uint8_t>::max()) {
    return absl::InvalidArgumentError("priority must be from 0 to 255");
  }
  if (message.priority() > 0) {
    plain._flags |= AMQP_BASIC_PRIORITY_FLAG;
    plain.priority = message.priority();
  }
  std::string expiration;
  if (message.has_ttl()) {
    ASSIGN_OR_RETURN(expiration, ToExpiration(message.ttl()));
    plain._flags |= AMQP_BASIC_EXPIRATION_FLAG;
    plain.expiration = AsBytes(expiration);
  }
  if (message.has_timestamp()) {
    const int64_t seconds = message.timestamp().seconds();
    if (seconds < 0 || seconds > kMaxTimestampSeconds) {
      return absl::InvalidArgumentError(
          "timestamp must be in the years 1970 to 9999; it counts seconds, not "
          "milliseconds");
    }
    plain._flags |= AMQP_BASIC_TIMESTAMP_FLAG;
    plain.timestamp = seconds;
  }
  absl::string_view header_entries;
  if (!message.headers().empty()) {
    ASSIGN_OR_RETURN(header_entries, EncodeHeaders(message.headers()));
  }
  return WriteProperties(plain, header_entries);
}

absl::Status DecodeProperties(absl::string_view properties,
                              v1::Message& message) {
  PropertiesReader reader;
  RETURN_IF_ERROR(reader.Read(properties));
  const Wire& plain = reader.plain();
  for (const TextProperty& property : kTextProperties) {
    if (!reader.Has(property.flag)) continue;
    *(message.*property.edit)() = ToUtf8(AsView(plain.*property.wire));
  }
  message.set_transient(!reader.Has(AMQP_BASIC_DELIVERY_MODE_FLAG) ||
                        plain.delivery_mode != AMQP_DELIVERY_PERSISTENT);
  if (reader.Has(AMQP_BASIC_PRIORITY_FLAG)) {
    message.set_priority(plain.priority);
  }
  if (reader.Has(AMQP_BASIC_EXPIRATION_FLAG)) {
    if (const auto millis = ParseExpiration(AsView(plain.expiration))) {
      message.mutable_ttl()->set_seconds(*millis / 1000);
      message.mutable_ttl()->set_nanos(
          static_cast<int32_t>(*millis % 1000 * kNanosPerMilli));
    }
  }
  if (reader.Has(AMQP_BASIC_TIMESTAMP_FLAG)) {
    SetTimestamp(plain.timestamp, *message.mutable_timestamp());
  }
  if (reader.header_entries().empty()) return absl::OkStatus();
  absl::Status status =
      DecodeEntries(reader.header_entries(), *message.mutable_headers());
  if (!status.ok()) message.clear_headers();
  return status;
}

std::optional<int64_t> ParseExpiration(absl::string_view expiration) {
  int64_t millis = 0;
  if (!absl::SimpleAtoi(expiration, &millis) || millis < 0 ||
      millis > kMaxTtlMillis) {
    return std::nullopt;
  }
  return millis;
}

}  // namespace sidehare
