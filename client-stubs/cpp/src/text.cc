#include "src/text.h"

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace sidehare::client {
namespace {

bool IsParsable(const v1::Value& value, int depth) {
  if (depth > kMaxNesting) return false;
  if (value.has_list_value()) {
    return std::ranges::all_of(
        value.list_value().values(),
        [&](const v1::Value& item) { return IsParsable(item, depth + 1); });
  }
  for (const auto& [name, field] : value.table_value().fields()) {
    if (!IsText(name) || !IsParsable(field, depth + 1)) return false;
  }
  return IsText(value.string_value());
}

}  // namespace

std::string AsLiteral(absl::string_view text) {
  return nlohmann::json(std::string(text))
      .dump(-1, ' ', /*ensure_ascii=*/true,
            nlohmann::json::error_handler_t::replace);
}

std::string AsText(absl::string_view bytes) {
  return nlohmann::json::parse(AsLiteral(bytes)).get<std::string>();
}

bool IsText(absl::string_view bytes) {
  return std::ranges::all_of(bytes, absl::ascii_isascii) ||
         AsText(bytes) == bytes;
}

std::string NewMessageId() {
  thread_local absl::BitGen random;
  const uint64_t high = random();
  const uint64_t low = random();
  return absl::StrFormat("%08x-%04x-4%03x-%04x-%012x", high >> 32,
                         (high >> 16) & 0xFFFF, high & 0xFFF,
                         0x8000 | (low >> 50), low & 0xFFFF'FFFF'FFFF);
}

absl::Status Prepare(v1::PublishRequest& request) {
  v1::Message& message = *request.mutable_message();
  if (message.message_id().empty()) message.set_message_id(NewMessageId());
  const std::pair<const char*, absl::string_view> fields[] = {
      {"transport", request.transport()},
      {"exchange", request.exchange()},
      {"queue", request.queue()},
      {"routing_key", request.routing_key()},
      {"bus", request.bus()},
      {"type", message.type()},
      {"content_type", message.content_type()},
      {"content_encoding", message.content_encoding()},
      {"message_id", message.message_id()},
      {"correlation_id", message.correlation_id()},
      {"reply_to", message.reply_to()},
      {"app_id", message.app_id()},
      {"user_id", message.user_id()}};
  for (const auto& [name, text] : fields) {
    if (!IsText(text)) {
      return absl::InvalidArgumentError(
          absl::StrCat("publish: ", name, " is not UTF-8"));
    }
  }
  for (const auto& [name, value] : message.headers()) {
    if (!IsText(name) || !IsParsable(value, 0)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "publish: header ", AsLiteral(name),
          " is nested more than 16 deep or has text that is not UTF-8; "
          "send such text as bytes_value"));
    }
  }
  return absl::OkStatus();
}

}  // namespace sidehare::client
