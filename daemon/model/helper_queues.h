#ifndef SIDEHARE_DAEMON_MODEL_HELPER_QUEUES_H_
#define SIDEHARE_DAEMON_MODEL_HELPER_QUEUES_H_

#include <array>
#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "sidehare/v1/topology.pb.h"

// The queues that hold delayed, retrying and parked messages. Their names and
// arguments are a stored format: see docs/stored-format.md. All are normalized,
// durable quorum queues with `auto_setup` on.
namespace sidehare {

// How long each wait queue holds a message, shortest first.
inline constexpr auto kWaitLevelsMs = [] {
  std::array<int64_t, 21> levels = {50, 100, 250, 500};
  for (size_t i = 4; i < levels.size(); ++i) levels[i] = 1000LL << (i - 4);
  return levels;
}();

// The x-delivery-limit of a queue that must never drop a message. Absent means
// 20 on RabbitMQ 4, and -1 drops messages on 3.10.
inline constexpr int64_t kNoDeliveryLimit = 2147483647;

// "<namespace>.wait.<ms>": has that TTL, and dead-letters at least once to the
// due queue.
v1::Queue WaitQueue(absl::string_view name_space, int64_t level_ms);
std::string WaitQueueName(absl::string_view name_space, int64_t level_ms);

// "<namespace>.due", which every daemon of the namespace relays from.
v1::Queue DueQueue(absl::string_view name_space);
std::string DueQueueName(absl::string_view name_space);

// "<namespace>.wait.0", which is made and deleted at once. It has no
// dead-letter settings, so that the broker starts no worker for it.
v1::Queue ScratchQueue(absl::string_view name_space);

// "<owner>.parked", where the owner is a queue or the namespace. A name too
// long for the suffix is cut, and made unique with a stable hash.
v1::Queue ParkedQueue(absl::string_view owner);
std::string ParkedQueueName(absl::string_view owner);

// The wait, due or parked queue that has this name.
v1::Queue HelperQueue(absl::string_view name_space, const std::string& name);

// For an exclusive queue that was given no name. Brokers' permissions know it.
inline constexpr char kGeneratedQueuePrefix[] = "sidehare.gen.";

// Whether the name looks like that of a helper queue or a generated one.
bool IsDaemonsOwn(absl::string_view queue);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_MODEL_HELPER_QUEUES_H_
