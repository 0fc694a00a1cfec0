// The input is a message's encoded properties, headers included.

#include "daemon/wire/properties.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <string>

#include "absl/strings/match.h"
#include "daemon/bus/stamp.h"
#include "daemon/wire/raw_properties.h"
#include "tests/fuzz/fuzz.h"

namespace sidehare {
namespace {

// Equal for equal messages, whatever the order of their maps.
std::string Canonical(const v1::Message& message) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream sink(&bytes);
    google::protobuf::io::CodedOutputStream out(&sink);
    out.SetSerializationDeterministic(true);
    REQUIRE(message.SerializeToCodedStream(&out));
  }
  return bytes;
}

// What an application is given, or the error.
std::string Delivered(absl::string_view properties) {
  v1::Message message;
  const absl::Status status = DecodeProperties(properties, message);
  return status.ok() ? Canonical(message) : status.ToString();
}

void CheckPublishedAgain(v1::Message message) {
  const absl::StatusOr<std::string> encoded = EncodeProperties(message);
  if (!encoded.ok()) {
    REQUIRE(IsOneLine(encoded.status().message()));
    return;
  }
  REQUIRE(encoded->size() <= kMaxPropertiesBytes);
  // AMQP's timestamp has whole seconds.
  if (message.has_timestamp()) message.mutable_timestamp()->clear_nanos();
  REQUIRE(Delivered(*encoded) == Canonical(message));
}

// Our scanner against rabbitmq-c's decoder.
void CheckRawHeaders(const RawProperties& raw, const v1::Message& message) {
  constexpr size_t kMostChecked = 8;
  for (size_t i = 0; i < std::min(raw.headers.size(), kMostChecked); ++i) {
    const std::string& name = raw.headers[i].name;
    if (!IsUtf8(name)) continue;
    REQUIRE(message.headers().contains(name));
    const v1::Value& value = message.headers().at(name);
    if (const auto number = raw.FindInt(name)) {
      REQUIRE(value.has_int_value() && value.int_value() == *number);
    }
    if (const auto text = raw.FindString(name)) {
      REQUIRE(*text == (value.has_string_value() ? value.string_value()
                                                 : value.bytes_value()));
    }
    REQUIRE(raw.FindValue(name).value().kind_case() == value.kind_case());
  }
}

void CheckStoredAndRestored(const Content& original) {
  const Stamp stamp = {
      .queue = "orders", .attempt = 3, .reason = "no", .due = 5};
  for (Content copy : {StoredCopy(original, stamp),
                       ReleasedCopy(original, stamp, /*keep_user_id=*/false)}) {
    REQUIRE(copy.properties.size() <= kMaxPropertiesBytes);
    const Stamp found = RemoveStamp(copy).value().value();
    REQUIRE(found.queue == stamp.queue && found.attempt == stamp.attempt);
    REQUIRE(copy.body == original.body);
    // A copy drops the broker's counts, and headers that have our names.
    if (!absl::StrContains(original.properties, "sidehare-") &&
        !absl::StrContains(original.properties, "-count")) {
      REQUIRE(Delivered(copy.properties) == Delivered(original.properties));
    }
  }
}

void Fuzz(absl::string_view input) {
  v1::Message message;
  const absl::Status status = DecodeProperties(input, message);
  REQUIRE(ClientCanParse(message));
  const absl::StatusOr<RawProperties> raw = RawProperties::Parse(input);
  if (status.ok()) {
    REQUIRE(raw.ok());
    CheckRawHeaders(*raw, message);
    CheckPublishedAgain(message);
  }
  if (raw.ok()) REQUIRE(Delivered(raw->Serialize()) == Delivered(input));

  Content content = {std::string(input), "body"};
  CheckStoredAndRestored(content);
  // Anyone who may publish can forge a stamp.
  if (const auto forged = RemoveStamp(content); forged.ok() && *forged) {
    REQUIRE((*forged)->target_key.size() <= 255 && (*forged)->due >= 0);
  }
}

}  // namespace
}  // namespace sidehare

FUZZ_TARGET(sidehare::Fuzz)
