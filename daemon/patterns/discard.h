#ifndef SIDEHARE_DAEMON_PATTERNS_DISCARD_H_
#define SIDEHARE_DAEMON_PATTERNS_DISCARD_H_

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "sidehare/v1/message.pb.h"

namespace sidehare {

struct DiscardEvent {
  // Also its routing key.
  std::string name;
  v1::Message message;
};

// The "<name>.dlq" event by which an application tells the others that it gave
// up on `original`. There is none for a discard event, which a listener for "#"
// would otherwise breed for ever, nor for a name too long for a routing key.
std::optional<DiscardEvent> MakeDiscardEvent(const std::string& app_name,
                                             absl::string_view routing_key,
                                             const v1::Message& original);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_PATTERNS_DISCARD_H_
