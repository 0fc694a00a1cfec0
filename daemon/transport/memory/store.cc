#include "daemon/transport/memory/store.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"
#include "daemon/wire/properties.h"

namespace sidehare::memory {
namespace {

// What a queued message takes besides its content and names.
constexpr size_t kOverheadBytes = 512;

size_t Cost(const Message& message) {
  size_t bytes = kOverheadBytes + message.content.size() +
                 message.exchange.size() + message.id.size();
  for (const std::string& key : message.keys) bytes += sizeof(key) + key.size();
  return bytes;
}

absl::Status AppendKeys(const RawProperties& properties,
                        absl::string_view header,
                        std::vector<std::string>& keys) {
  if (properties.Find(header) == nullptr) return absl::OkStatus();
  const std::optional<v1::Value> value = properties.FindValue(header);
  if (!value || !value->has_list_value()) {
    return absl::InvalidArgumentError(
        absl::StrCat("header ", header, " must be a list of routing keys"));
  }
  for (const v1::Value& key : value->list_value().values()) {
    if (key.has_string_value()) keys.push_back(key.string_value());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Message> MakeMessage(std::string exchange,
                                    std::string routing_key, Content content,
                                    RawProperties& properties) {
  Message message = {.exchange = std::move(exchange),
                     .content = std::move(content),
                     .id = properties.message_id.value_or(""),
                     .priority = properties.priority.value_or(0)};
  if (properties.expiration) {
    const auto millis = ParseExpiration(*properties.expiration);
    if (!millis) {
      return absl::InvalidArgumentError(
          "the expiration must be a number of milliseconds, up to ten years");
    }
    message.ttl = std::chrono::milliseconds(*millis);
  }
  message.keys.push_back(std::move(routing_key));
  RETURN_IF_ERROR(AppendKeys(properties, "CC", message.keys));
  message.visible_keys = message.keys.size();
  if (properties.Find("BCC") != nullptr) {
    RETURN_IF_ERROR(AppendKeys(properties, "BCC", message.keys));
    properties.Remove("BCC");
    message.content.properties = properties.Serialize();
  }
  return message;
}

absl::Status Store::CheckRoom(const Message& message, size_t copies) const {
  if (Cost(message) * copies <= budget_.available() ||
      (unsettled_by_id_.contains(message.id) &&
       budget_.used() / 2 < budget_.limit())) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("the in-memory transport holds ", budget_.used(),
                   " bytes, and this message would take it past its limit of ",
                   budget_.limit(), "; consume or purge its queues"));
}

ByteBudget::Lease Store::Charge(const Message& message) {
  return budget_.Take(Cost(message));
}

void Store::NoteDelivered(const Message& message) {
  if (!message.id.empty()) ++unsettled_by_id_[message.id];
}

void Store::NoteSettled(const Message& message) {
  const auto found = unsettled_by_id_.find(message.id);
  if (found != unsettled_by_id_.end() && --found->second == 0) {
    unsettled_by_id_.erase(found);
  }
}

}  // namespace sidehare::memory
