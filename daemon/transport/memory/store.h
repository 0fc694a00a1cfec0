#ifndef SIDEHARE_DAEMON_TRANSPORT_MEMORY_STORE_H_
#define SIDEHARE_DAEMON_TRANSPORT_MEMORY_STORE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "daemon/base/byte_budget.h"
#include "daemon/base/time.h"
#include "daemon/wire/content.h"
#include "daemon/wire/raw_properties.h"

namespace sidehare::memory {

// Shared by all the queues that it was routed to.
struct Message {
  std::string exchange;
  // The routing key, then those of the CC header, then those of BCC.
  std::vector<std::string> keys;
  // How many of `keys` are not from BCC.
  size_t visible_keys = 1;
  Content content;
  std::string id;
  uint8_t priority = 0;
  std::optional<Duration> ttl;
};

// `properties` are those of `content`; both lose the BCC header. Refuses what
// RabbitMQ would close the channel for.
absl::StatusOr<Message> MakeMessage(std::string exchange,
                                    std::string routing_key, Content content,
                                    RawProperties& properties);

// Bounds the bytes that all queues hold together.
class Store {
 public:
  explicit Store(size_t limit) : budget_(limit) {}

  // Whether `copies` more of `message` fit.
  //
  // The bus moves a message by publishing a copy and then acking the original.
  // If that were refused, a store full of delayed messages could never drain.
  // So a message with the id of one that is out for delivery may go past the
  // limit, up to twice as far.
  absl::Status CheckRoom(const Message& message, size_t copies) const;

  // Succeeds also past the limit.
  ByteBudget::Lease Charge(const Message& message);

  void NoteDelivered(const Message& message);
  void NoteSettled(const Message& message);

 private:
  ByteBudget budget_;
  absl::flat_hash_map<std::string, size_t> unsettled_by_id_;
};

}  // namespace sidehare::memory

#endif  // SIDEHARE_DAEMON_TRANSPORT_MEMORY_STORE_H_
