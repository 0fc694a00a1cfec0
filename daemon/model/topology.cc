#include "daemon/model/topology.h"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/model/argument_names.h"

namespace sidehare {
namespace {

constexpr char kSingleActive[] = "x-single-active-consumer";
constexpr char kReservedPrefix[] = "amq.";

struct NumericArgument {
  const char* name;
  int64_t min = 0;
  int64_t max = INT64_MAX;
};

constexpr NumericArgument kNumericArguments[] = {
    {"x-consumer-timeout"},
    {kDeliveryLimitArgument, -1},
    {"x-expires", 1},
    {"x-initial-cluster-size"},
    {"x-max-in-memory-bytes"},
    {"x-max-in-memory-length"},
    {"x-max-length"},
    {"x-max-length-bytes"},
    {"x-max-priority", 0, UINT8_MAX},
    {"x-message-ttl"},
    {"x-queue-version", 1},
    {"x-quorum-initial-group-size"},
    {"x-quorum-target-group-size"},
    {"x-stream-filter-size-bytes"},
    {"x-stream-max-segment-size-bytes"},
};

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

absl::Status About(absl::string_view kind, absl::string_view name,
                   const absl::Status& status) {
  if (status.ok()) return status;
  return Invalid(kind, " ", Quoted(name), ": ", status.message());
}

// Null if there is none.
auto* Find(auto& arguments, const char* name) {
  const auto it = arguments.find(name);
  return it == arguments.end() ? nullptr : &it->second;
}

// The type of an exchange that every virtual host has, or empty.
absl::string_view BuiltInType(absl::string_view name) {
  if (name == "amq.match") return "headers";
  for (const char* type : {"direct", "fanout", "topic", "headers"}) {
    if (name == absl::StrCat(kReservedPrefix, type)) return type;
  }
  return "";
}

void MakeInteger(v1::Value* value) {
  if (value == nullptr) return;
  constexpr double kExactInDouble = 0x1p53;
  int64_t number = 0;
  if (value->has_string_value() &&
      absl::SimpleAtoi(value->string_value(), &number)) {
    value->set_int_value(number);
  } else if (const double real = value->double_value();
             value->has_double_value() && std::abs(real) <= kExactInDouble &&
             std::trunc(real) == real) {
    value->set_int_value(static_cast<int64_t>(real));
  }
}

void Normalize(bool auto_setup, v1::Exchange& exchange) {
  if (exchange.type().empty()) {
    const absl::string_view type = BuiltInType(exchange.name());
    exchange.set_type(type.empty() ? "direct" : std::string(type));
  }
  if (!exchange.has_durable()) exchange.set_durable(true);
  if (!exchange.has_auto_setup()) exchange.set_auto_setup(auto_setup);
}

void Normalize(bool auto_setup, v1::Queue& queue) {
  if (!queue.has_durable()) queue.set_durable(!queue.exclusive());
  if (!queue.has_auto_setup()) queue.set_auto_setup(auto_setup);
  Arguments& arguments = *queue.mutable_arguments();
  // One that contradicts `type` stays, for ValidateQueue to report.
  if (const v1::Value* type = Find(arguments, kQueueType);
      type != nullptr && type->has_string_value() &&
      (queue.type().empty() || queue.type() == type->string_value())) {
    queue.set_type(type->string_value());
    arguments.erase(kQueueType);
  }
  for (const NumericArgument& known : kNumericArguments) {
    MakeInteger(Find(arguments, known.name));
  }
  bool flag = false;
  if (v1::Value* value = Find(arguments, kSingleActive);
      value != nullptr && absl::SimpleAtob(value->string_value(), &flag)) {
    value->set_bool_value(flag);
  }
}

absl::Status CheckNumber(const v1::Value& value, const NumericArgument& known) {
  if (value.has_int_value() || value.has_int32_value()) {
    const int64_t number = value.int_value() + value.int32_value();
    if (number >= known.min && number <= known.max) return absl::OkStatus();
  }
  return Invalid(
      "argument ", known.name, " must be a whole number with no unit, from ",
      known.min,
      known.max == INT64_MAX ? " up" : absl::StrCat(" to ", known.max));
}

absl::Status CheckChoice(absl::string_view name, const v1::Value& value,
                         std::initializer_list<absl::string_view> choices) {
  if (std::ranges::count(choices, value.string_value()) != 0) {
    return absl::OkStatus();
  }
  return Invalid("argument ", name, " must be one of ",
                 absl::StrJoin(choices, ", "));
}

absl::Status CheckNameArgument(absl::string_view name, const v1::Value& value) {
  if (!value.has_string_value()) {
    return Invalid("argument ", name, " must be a string; put it in quotes");
  }
  return ValidateName(name, value.string_value());
}

absl::Status CheckQueueArguments(const Arguments& arguments) {
  RETURN_IF_ERROR(ValidateArguments(arguments));
  for (const auto& [name, value] : arguments) {
    RETURN_IF_ERROR(ValidateQueueArgument(name, value));
  }
  if (arguments.contains(kDeadLetterKey) &&
      !arguments.contains(kDeadLetterExchange)) {
    return Invalid("argument ", kDeadLetterKey, " needs ", kDeadLetterExchange,
                   "; set that to \"\" for the default exchange");
  }
  return absl::OkStatus();
}

absl::Status CheckQueueType(const v1::Queue& queue) {
  const std::string& type = queue.type();
  if (type.empty() || type == "classic") return absl::OkStatus();
  if (type != "quorum" && type != "stream") {
    return Invalid("there is no queue type ", Quoted(type),
                   "; write classic, quorum or stream");
  }
  const char* trait = nullptr;
  if (!queue.durable()) trait = "transient (durable: false)";
  if (queue.auto_delete()) trait = "auto-delete";
  if (queue.exclusive()) trait = "exclusive";
  if (trait == nullptr) return absl::OkStatus();
  return Invalid("a ", type, " queue cannot be ", trait,
                 "; remove that, or make its type classic");
}

absl::Status ReservedName() {
  return Invalid("the broker reserves names that start with ", kReservedPrefix,
                 " for itself; rename it or, if it exists, set auto_setup to "
                 "false");
}

absl::Status CheckBindings(const auto& bindings) {
  for (const v1::Binding& binding : bindings) {
    RETURN_IF_ERROR(ValidateBinding(binding));
  }
  return absl::OkStatus();
}

absl::Status CheckExchange(const v1::Exchange& exchange) {
  RETURN_IF_ERROR(ValidateName("type", exchange.type()));
  if (exchange.auto_setup() &&
      absl::StartsWith(exchange.name(), kReservedPrefix)) {
    const absl::string_view type = BuiltInType(exchange.name());
    if (type.empty()) return ReservedName();
    if (type != exchange.type() || !exchange.durable() ||
        exchange.auto_delete() || exchange.internal()) {
      return Invalid("the broker has it as a durable ", type,
                     " exchange; remove the settings that differ");
    }
  }
  RETURN_IF_ERROR(ValidateArguments(exchange.arguments()));
  if (const v1::Value* value = Find(exchange.arguments(), kAlternateExchange)) {
    RETURN_IF_ERROR(CheckNameArgument(kAlternateExchange, *value));
  }
  return CheckBindings(exchange.bindings());
}

absl::Status CheckQueue(const v1::Queue& queue) {
  if (queue.auto_setup() && absl::StartsWith(queue.name(), kReservedPrefix)) {
    return ReservedName();
  }
  RETURN_IF_ERROR(CheckQueueType(queue));
  RETURN_IF_ERROR(CheckQueueArguments(queue.arguments()));
  return CheckBindings(queue.bindings());
}

// The broker strips line breaks when it declares, and then finds no such name.
absl::Status CheckDeclaredName(absl::string_view what, absl::string_view name) {
  RETURN_IF_ERROR(ValidateName(what, name));
  if (name.find_first_of("\r\n") == absl::string_view::npos) {
    return absl::OkStatus();
  }
  return Invalid(what, " ", Quoted(name), " has a line break; remove it");
}

}  // namespace

void NormalizeTopology(bool auto_setup, v1::Topology& topology) {
  for (v1::Exchange& exchange : *topology.mutable_exchanges()) {
    Normalize(auto_setup, exchange);
  }
  for (v1::Queue& queue : *topology.mutable_queues()) {
    Normalize(auto_setup, queue);
  }
}

absl::Status ValidateExchange(const v1::Exchange& exchange) {
  if (exchange.name().empty()) {
    return Invalid(
        "an exchange has no name; give it one, since the default exchange "
        "cannot be declared");
  }
  RETURN_IF_ERROR(CheckDeclaredName("exchange name", exchange.name()));
  return About("exchange", exchange.name(), CheckExchange(exchange));
}

absl::Status ValidateQueueArgument(absl::string_view name,
                                   const v1::Value& value) {
  for (const NumericArgument& known : kNumericArguments) {
    if (name == known.name) return CheckNumber(value, known);
  }
  if (name == kQueueType) {
    return Invalid("argument ", kQueueType,
                   " differs from the queue's type; give only `type`");
  }
  if (name == "x-overflow") {
    return CheckChoice(name, value,
                       {"drop-head", "reject-publish", "reject-publish-dlx"});
  }
  if (name == "x-dead-letter-strategy") {
    return CheckChoice(name, value, {"at-most-once", "at-least-once"});
  }
  if (name == kDeadLetterExchange || name == kDeadLetterKey) {
    return CheckNameArgument(name, value);
  }
  if (name == kSingleActive && !value.has_bool_value()) {
    return Invalid("argument ", name, " must be true or false");
  }
  return absl::OkStatus();
}

absl::Status ValidateQueue(const v1::Queue& queue) {
  if (queue.name().empty() && !queue.exclusive()) {
    return Invalid("a queue has no name; give it one, or make it exclusive");
  }
  RETURN_IF_ERROR(CheckDeclaredName("queue name", queue.name()));
  return About("queue", queue.name(), CheckQueue(queue));
}

absl::Status ValidateBinding(const v1::Binding& binding) {
  if (binding.exchange().empty()) {
    return Invalid(
        "a binding has no exchange; name one, since nothing can be bound to "
        "the default exchange");
  }
  RETURN_IF_ERROR(CheckDeclaredName("exchange name", binding.exchange()));
  RETURN_IF_ERROR(ValidateName("binding key", binding.key()));
  if (const v1::Value* value = Find(binding.arguments(), "x-match")) {
    RETURN_IF_ERROR(CheckChoice("x-match", *value,
                                {"all", "any", "all-with-x", "any-with-x"}));
  }
  return ValidateArguments(binding.arguments());
}

absl::Status ValidateTopology(const v1::Topology& topology) {
  for (const v1::Exchange& exchange : topology.exchanges()) {
    RETURN_IF_ERROR(ValidateExchange(exchange));
  }
  for (const v1::Queue& queue : topology.queues()) {
    RETURN_IF_ERROR(ValidateQueue(queue));
  }
  return absl::OkStatus();
}

bool IsTemporary(const v1::Queue& queue) {
  return queue.exclusive() || queue.auto_delete();
}

bool SameBinding(const v1::Binding& a, const v1::Binding& b) {
  if (a.exchange() != b.exchange() || a.key() != b.key()) return false;
  return (a.arguments().empty() && b.arguments().empty()) ||
         google::protobuf::util::MessageDifferencer::Equals(a, b);
}

}  // namespace sidehare
