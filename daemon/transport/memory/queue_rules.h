#ifndef SIDEHARE_DAEMON_TRANSPORT_MEMORY_QUEUE_RULES_H_
#define SIDEHARE_DAEMON_TRANSPORT_MEMORY_QUEUE_RULES_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "daemon/base/time.h"
#include "sidehare/v1/topology.pb.h"

namespace sidehare::memory {

enum class QueueType : uint8_t { kClassic, kQuorum, kStream };

inline constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();

// What a queue's definition asks for.
struct QueueRules {
  enum class Overflow : uint8_t { kDropHead, kReject, kRejectAndDeadLetter };

  // INVALID_ARGUMENT for an argument that this transport cannot honour, or that
  // RabbitMQ refuses for the queue's type.
  static absl::StatusOr<QueueRules> From(const v1::Queue& queue);

  bool operator==(const QueueRules&) const = default;

  // The setting in which `other` differs, or null.
  const char* Difference(const QueueRules& other) const;

  QueueType type = QueueType::kClassic;
  bool durable = true;
  bool exclusive = false;
  bool auto_delete = false;
  bool single_active_consumer = false;
  uint8_t max_priority = 0;
  uint64_t max_length = kUnlimited;
  uint64_t max_bytes = kUnlimited;
  uint64_t delivery_limit = kUnlimited;
  Overflow overflow = Overflow::kDropHead;
  // For a stream, its x-max-age.
  std::optional<Duration> message_ttl;
  std::optional<Duration> expires;
  std::optional<std::string> dead_letter_exchange;
  std::optional<std::string> dead_letter_key;
  bool dead_letter_at_least_once = false;
};

std::optional<int64_t> AsInteger(const v1::Value& value);

// As RabbitMQ writes a stream's ages: a number, then Y, M, D, h, m or s.
std::optional<Duration> ParseAge(absl::string_view text);

absl::Status UnsupportedArgument(absl::string_view subject,
                                 absl::string_view argument);
absl::Status Conflict(absl::string_view kind, absl::string_view name,
                      absl::string_view setting);

}  // namespace sidehare::memory

#endif  // SIDEHARE_DAEMON_TRANSPORT_MEMORY_QUEUE_RULES_H_
