#include "daemon/model/helper_queues.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"
#include "daemon/model/argument_names.h"
#include "daemon/model/topology.h"

namespace sidehare {
namespace {

constexpr char kWaitInfix[] = ".wait.";
constexpr char kDueSuffix[] = ".due";
constexpr char kParkedSuffix[] = ".parked";

// FNV-1a. Names are stored, so the hash may never change, as Abseil's does.
uint64_t StableHash(absl::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return hash;
}

v1::Queue QuorumQueue(const std::string& name) {
  v1::Queue queue;
  queue.set_name(name);
  queue.set_type("quorum");
  queue.set_durable(true);
  queue.set_auto_setup(true);
  return queue;
}

v1::Queue KeepingQueue(const std::string& name) {
  v1::Queue queue = QuorumQueue(name);
  (*queue.mutable_arguments())[kDeliveryLimitArgument].set_int_value(
      kNoDeliveryLimit);
  return queue;
}

}  // namespace

std::string WaitQueueName(absl::string_view name_space, int64_t level_ms) {
  return absl::StrCat(name_space, kWaitInfix, level_ms);
}

v1::Queue WaitQueue(absl::string_view name_space, int64_t level_ms) {
  v1::Queue queue = QuorumQueue(WaitQueueName(name_space, level_ms));
  Arguments& arguments = *queue.mutable_arguments();
  arguments["x-message-ttl"].set_int_value(level_ms);
  arguments[kDeadLetterExchange].set_string_value("");
  arguments[kDeadLetterKey].set_string_value(DueQueueName(name_space));
  arguments["x-dead-letter-strategy"].set_string_value("at-least-once");
  // Without this the broker falls back to at-most-once.
  arguments["x-overflow"].set_string_value("reject-publish");
  return queue;
}

std::string DueQueueName(absl::string_view name_space) {
  return absl::StrCat(name_space, kDueSuffix);
}

v1::Queue DueQueue(absl::string_view name_space) {
  return KeepingQueue(DueQueueName(name_space));
}

v1::Queue ScratchQueue(absl::string_view name_space) {
  return KeepingQueue(WaitQueueName(name_space, 0));
}

std::string ParkedQueueName(absl::string_view owner) {
  std::string suffix = kParkedSuffix;
  if (owner.size() + suffix.size() > kMaxNameBytes) {
    suffix = absl::StrCat(".", absl::Hex(StableHash(owner), absl::kZeroPad16),
                          suffix);
  }
  return absl::StrCat(CutUtf8(owner, kMaxNameBytes - suffix.size()), suffix);
}

v1::Queue ParkedQueue(absl::string_view owner) {
  return KeepingQueue(ParkedQueueName(owner));
}

v1::Queue HelperQueue(absl::string_view name_space, const std::string& name) {
  for (const int64_t level_ms : kWaitLevelsMs) {
    if (name == WaitQueueName(name_space, level_ms)) {
      return WaitQueue(name_space, level_ms);
    }
  }
  return KeepingQueue(name);
}

bool IsDaemonsOwn(absl::string_view queue) {
  return absl::StartsWith(queue, kGeneratedQueuePrefix) ||
         absl::StrContains(queue, kWaitInfix) ||
         absl::EndsWith(queue, kDueSuffix) ||
         absl::EndsWith(queue, kParkedSuffix);
}

}  // namespace sidehare
