#include "daemon/transport/memory/queue_rules.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"
#include "daemon/model/argument_names.h"
#include "daemon/wire/properties.h"

namespace sidehare::memory {
namespace {

// Like `durable`, these say how a broker lays a queue out on its disks and
// nodes. They change nothing that a publisher or consumer sees.
constexpr const char* kLayoutArguments[] = {"x-initial-cluster-size",
                                            "x-max-in-memory-bytes",
                                            "x-max-in-memory-length",
                                            "x-queue-leader-locator",
                                            "x-queue-master-locator",
                                            "x-queue-mode",
                                            "x-queue-version",
                                            "x-quorum-initial-group-size",
                                            "x-quorum-target-group-size",
                                            "x-stream-max-segment-size-bytes"};

// Cut to what a time point can be moved by; no daemon runs that long.
Duration Millis(int64_t count) {
  return std::chrono::milliseconds(std::min(count, kMaxTtlMillis));
}

// These return false if they cannot honour the argument.
bool ApplyToStream(const std::string& name, const v1::Value& value,
                   QueueRules& rules) {
  if (name != "x-max-age") return false;
  rules.message_ttl = ParseAge(value.string_value());
  return rules.message_ttl.has_value();
}

bool ApplyToWorkQueue(const std::string& name, const v1::Value& value,
                      QueueRules& rules) {
  const int64_t number = AsInteger(value).value_or(0);
  const std::string& text = value.string_value();
  const bool quorum = rules.type == QueueType::kQuorum;
  if (name == "x-message-ttl") {
    rules.message_ttl = Millis(number);
  } else if (name == "x-expires") {
    rules.expires = Millis(number);
  } else if (name == "x-max-length") {
    rules.max_length = number;
  } else if (name == "x-single-active-consumer") {
    rules.single_active_consumer = value.bool_value();
  } else if (name == kDeadLetterExchange) {
    rules.dead_letter_exchange = text;
  } else if (name == kDeadLetterKey) {
    rules.dead_letter_key = text;
  } else if (name == "x-overflow" && text == "reject-publish") {
    rules.overflow = QueueRules::Overflow::kReject;
  } else if (name == "x-overflow" && text == "reject-publish-dlx" && !quorum) {
    rules.overflow = QueueRules::Overflow::kRejectAndDeadLetter;
  } else if (name == "x-max-priority" && !quorum) {
    rules.max_priority = number;
  } else if (name == kDeliveryLimitArgument && quorum) {
    rules.delivery_limit = number < 0 ? kUnlimited : number;
  } else if (name == "x-dead-letter-strategy" && quorum) {
    rules.dead_letter_at_least_once = text == "at-least-once";
  } else {
    return name == "x-overflow" && text == "drop-head";
  }
  return true;
}

bool Apply(const std::string& name, const v1::Value& value, QueueRules& rules) {
  if (std::ranges::count(kLayoutArguments, name) != 0) return true;
  if (name == "x-max-length-bytes") {
    rules.max_bytes = AsInteger(value).value_or(0);
    return true;
  }
  return rules.type == QueueType::kStream
             ? ApplyToStream(name, value, rules)
             : ApplyToWorkQueue(name, value, rules);
}

}  // namespace

absl::StatusOr<QueueRules> QueueRules::From(const v1::Queue& queue) {
  QueueRules rules = {.durable = queue.durable(),
                      .exclusive = queue.exclusive(),
                      .auto_delete = queue.auto_delete()};
  if (queue.type() == "quorum") rules.type = QueueType::kQuorum;
  if (queue.type() == "stream") rules.type = QueueType::kStream;
  for (const auto& [name, value] : queue.arguments()) {
    if (Apply(name, value, rules)) continue;
    return UnsupportedArgument(
        absl::StrCat(queue.type().empty() ? "classic" : queue.type(), " queue ",
                     Quoted(queue.name())),
        name);
  }
  return rules;
}

const char* QueueRules::Difference(const QueueRules& other) const {
  if (type != other.type) return "type";
  if (exclusive != other.exclusive) return "exclusive";
  if (durable != other.durable) return "durable";
  if (auto_delete != other.auto_delete) return "auto_delete";
  return *this == other ? nullptr : "arguments";
}

std::optional<int64_t> AsInteger(const v1::Value& value) {
  if (value.has_int_value()) return value.int_value();
  if (value.has_int32_value()) return value.int32_value();
  return std::nullopt;
}

std::optional<Duration> ParseAge(absl::string_view text) {
  constexpr int64_t kDay = 86400;
  constexpr std::pair<char, int64_t> kUnitSeconds[] = {
      {'Y', 365 * kDay}, {'M', 30 * kDay}, {'D', kDay},
      {'h', 3600},       {'m', 60},        {'s', 1}};
  uint32_t count = 0;
  if (!absl::SimpleAtoi(text.substr(0, text.size() - 1), &count)) {
    return std::nullopt;
  }
  for (const auto& [unit, seconds] : kUnitSeconds) {
    if (text.back() != unit) continue;
    return Millis(std::min(count * seconds, kMaxTtlMillis) * 1000);
  }
  return std::nullopt;
}

absl::Status UnsupportedArgument(absl::string_view subject,
                                 absl::string_view argument) {
  return absl::InvalidArgumentError(
      absl::StrCat(subject, ": the in-memory transport cannot honour argument ",
                   Quoted(argument), " as given here; change or remove it"));
}

absl::Status Conflict(absl::string_view kind, absl::string_view name,
                      absl::string_view setting) {
  return absl::FailedPreconditionError(
      absl::StrCat(kind, " ", Quoted(name), " exists, and differs in ", setting,
                   "; declare it as it is, or delete it first"));
}

}  // namespace sidehare::memory
