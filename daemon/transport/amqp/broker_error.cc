#include "daemon/transport/amqp/broker_error.h"

#include <algorithm>
#include <initializer_list>

#include "absl/strings/match.h"
#include "daemon/base/text.h"
#include "daemon/wire/rabbitmq_c.h"

namespace sidehare::amqp {
namespace {

// AMQP has too few codes: RabbitMQ tells some causes apart only in the text.
absl::StatusCode CodeFor(uint16_t reply_code, absl::string_view text) {
  const auto says = [text](std::initializer_list<absl::string_view> phrases) {
    return std::ranges::any_of(phrases, [text](absl::string_view phrase) {
      return absl::StrContains(text, phrase);
    });
  };
  switch (reply_code) {
    case AMQP_ACCESS_REFUSED:
      return says({"in exclusive use"}) ? absl::StatusCode::kFailedPrecondition
                                        : absl::StatusCode::kPermissionDenied;
    case AMQP_NOT_FOUND:
      return says({"is down or inaccessible", "due to timeout", "has crashed",
                   "is stopped by supervisor"})
                 ? absl::StatusCode::kUnavailable
                 : absl::StatusCode::kNotFound;
    case AMQP_RESOURCE_LOCKED:
      return absl::StatusCode::kFailedPrecondition;
    case AMQP_PRECONDITION_FAILED:
      if (says({"user_id property"})) {
        return absl::StatusCode::kPermissionDenied;
      }
      return says({"inequivalent", "' in use", "' not empty"})
                 ? absl::StatusCode::kFailedPrecondition
                 : absl::StatusCode::kInvalidArgument;
    case AMQP_CONNECTION_FORCED:
    case AMQP_RESOURCE_ERROR:
    case AMQP_INTERNAL_ERROR:
      return absl::StatusCode::kUnavailable;
    default:
      return absl::StatusCode::kInvalidArgument;
  }
}

}  // namespace

absl::Status BrokerError(uint16_t reply_code, absl::string_view reply_text) {
  return {CodeFor(reply_code, reply_text), ToUtf8(reply_text)};
}

}  // namespace sidehare::amqp
