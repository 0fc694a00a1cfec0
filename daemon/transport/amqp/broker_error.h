#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_BROKER_ERROR_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_BROKER_ERROR_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace sidehare::amqp {

// The reason for a closed channel or connection, in the broker's words.
// FAILED_PRECONDITION is a conflict with what exists, and UNAVAILABLE may pass.
absl::Status BrokerError(uint16_t reply_code, absl::string_view reply_text);

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_BROKER_ERROR_H_
