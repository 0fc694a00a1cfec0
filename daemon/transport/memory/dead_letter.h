#ifndef SIDEHARE_DAEMON_TRANSPORT_MEMORY_DEAD_LETTER_H_
#define SIDEHARE_DAEMON_TRANSPORT_MEMORY_DEAD_LETTER_H_

#include <string>

#include "absl/strings/string_view.h"
#include "daemon/transport/memory/queue_rules.h"
#include "daemon/transport/memory/store.h"
#include "daemon/wire/raw_properties.h"

namespace sidehare::memory {

// Why a message left its queue, in RabbitMQ's words.
inline constexpr absl::string_view kRejected = "rejected";
inline constexpr absl::string_view kExpired = "expired";
inline constexpr absl::string_view kQueueFull = "maxlen";
inline constexpr absl::string_view kDeliveryLimit = "delivery_limit";

// A message as its queue sends it to the dead-letter exchange.
struct DeadLetter {
  // `rules` must name a dead-letter exchange.
  DeadLetter(const Message& original, const std::string& queue,
             const QueueRules& rules, absl::string_view reason);

  // Whether it has died in `queue` with no consumer rejecting it since. It
  // would go round for ever, so the broker drops it.
  bool WouldCycleThrough(const std::string& queue) const;

  Message message;
  RawProperties properties;
  // The x-death header: newest first.
  v1::Value deaths;
};

}  // namespace sidehare::memory

#endif  // SIDEHARE_DAEMON_TRANSPORT_MEMORY_DEAD_LETTER_H_
