#include "daemon/patterns/headers.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "daemon/base/ids.h"
#include "daemon/base/time.h"
#include "daemon/model/topology.h"

namespace sidehare {
namespace {

// A void value if there is none.
const v1::Value& Field(const Arguments& fields, const char* name) {
  const auto found = fields.find(name);
  return found == fields.end() ? v1::Value::default_instance() : found->second;
}

// 0 unless it is an integer, or one in decimal text.
int64_t Integer(const v1::Value& value) {
  if (value.has_int32_value()) return value.int32_value();
  int64_t parsed = 0;
  return absl::SimpleAtoi(value.string_value(), &parsed) ? parsed
                                                         : value.int_value();
}

}  // namespace

bool IsProtocolHeader(absl::string_view name) {
  return name == kSourceHeader || name == kReplyIdHeader ||
         name == kCorrelationHeader || name == kQueryNameHeader ||
         name == "x-death" || absl::StartsWith(name, "x-first-death-") ||
         absl::StartsWith(name, "x-last-death-");
}

const std::string* FindTextHeader(const v1::Message& message,
                                  const char* name) {
  const v1::Value& value = Field(message.headers(), name);
  return value.has_string_value() ? &value.string_value() : nullptr;
}

void SetTextHeader(v1::Message& message, const char* name,
                   absl::string_view text) {
  (*message.mutable_headers())[name].set_string_value(std::string(text));
}

bool IsCloudEvent(const v1::Message& message) {
  return absl::StrContains(message.content_type(), kCloudEventContentType);
}

void SetJsonBody(v1::Message& message, std::string json,
                 const char* content_type) {
  message.set_body(std::move(json));
  message.set_content_type(content_type);
  message.set_content_encoding("UTF-8");
}

void StampSender(v1::Message& message, const std::string& app_name) {
  if (message.message_id().empty()) message.set_message_id(NewUuid());
  message.mutable_timestamp()->set_seconds(UnixMillisNow() / 1000);
  message.set_app_id(app_name);
  SetTextHeader(message, kSourceHeader, app_name);
}

std::optional<int64_t> QueryTimeoutMillis(const v1::Message& query) {
  const int64_t millis = Integer(Field(query.headers(), kTimeoutHeader));
  return millis > 0 ? std::optional(millis) : std::nullopt;
}

uint32_t CountRejections(const v1::Message& message, absl::string_view queue) {
  for (const v1::Value& entry :
       Field(message.headers(), "x-death").list_value().values()) {
    const Arguments& death = entry.table_value().fields();
    if (Field(death, "queue").string_value() == queue &&
        Field(death, "reason").string_value() == "rejected") {
      return static_cast<uint32_t>(
          std::clamp<int64_t>(Integer(Field(death, "count")), 0,
                              std::numeric_limits<int32_t>::max()));
    }
  }
  return 0;
}

}  // namespace sidehare
