#include "daemon/transport/memory/dead_letter.h"

#include <span>
#include <utility>

#include "daemon/model/topology.h"

namespace sidehare::memory {
namespace {

constexpr char kDeaths[] = "x-death";

const v1::Value& FieldOf(const v1::Value& death, const char* name) {
  const Arguments& fields = death.table_value().fields();
  const auto found = fields.find(name);
  return found == fields.end() ? v1::Value::default_instance() : found->second;
}

v1::Value NewDeath(const Message& message, size_t keys,
                   const RawProperties& properties, const std::string& queue,
                   absl::string_view reason) {
  v1::Value death;
  Arguments& fields = *death.mutable_table_value()->mutable_fields();
  fields["count"].set_int_value(1);
  fields["queue"].set_string_value(queue);
  fields["reason"].set_string_value(std::string(reason));
  fields["exchange"].set_string_value(message.exchange);
  fields["time"].mutable_timestamp_value()->set_seconds(UnixMillisNow() / 1000);
  v1::ValueList& list = *fields["routing-keys"].mutable_list_value();
  for (const std::string& key : std::span(message.keys).first(keys)) {
    list.add_values()->set_string_value(key);
  }
  if (properties.expiration) {
    fields["original-expiration"].set_string_value(*properties.expiration);
  }
  return death;
}

// A death of the same queue and reason is counted, not listed again.
v1::Value Prepend(v1::Value death, const v1::Value& earlier) {
  v1::Value deaths;
  v1::ValueList& list = *deaths.mutable_list_value();
  v1::Value& newest = *list.add_values() = std::move(death);
  const auto same = [&](const v1::Value& old, const char* name) {
    return FieldOf(old, name).string_value() ==
           FieldOf(newest, name).string_value();
  };
  for (const v1::Value& old : earlier.list_value().values()) {
    if (!same(old, "queue") || !same(old, "reason")) {
      *list.add_values() = old;
      continue;
    }
    const uint64_t count = FieldOf(old, "count").int_value();
    newest = old;
    (*newest.mutable_table_value()->mutable_fields())["count"].set_int_value(
        static_cast<int64_t>(count + 1));
  }
  return deaths;
}

}  // namespace

DeadLetter::DeadLetter(const Message& original, const std::string& queue,
                       const QueueRules& rules, absl::string_view reason)
    : message(original),
      // They were parsed when it was published.
      properties(*RawProperties::Parse(original.content.properties)) {
  deaths = Prepend(
      NewDeath(original, original.visible_keys, properties, queue, reason),
      properties.FindValue(kDeaths).value_or(v1::Value()));
  if (!properties.SetValue(kDeaths, deaths).ok()) {
    // The publisher's own x-death or CC was too large; this much always fits.
    deaths = Prepend(NewDeath(original, 1, properties, queue, reason), {});
    properties.SetValue(kDeaths, deaths).IgnoreError();
  }
  if (properties.Find("x-first-death-reason") == nullptr) {
    properties.SetString("x-first-death-reason", reason);
    properties.SetString("x-first-death-queue", queue);
    properties.SetString("x-first-death-exchange", original.exchange);
  }
  properties.expiration.reset();
  message.ttl.reset();
  message.exchange = *rules.dead_letter_exchange;
  if (rules.dead_letter_key) {
    properties.Remove("CC");
    message.keys = {*rules.dead_letter_key};
    message.visible_keys = 1;
  }
  message.content.properties = properties.Serialize();
}

bool DeadLetter::WouldCycleThrough(const std::string& queue) const {
  for (const v1::Value& death : deaths.list_value().values()) {
    if (FieldOf(death, "reason").string_value() == kRejected) return false;
    if (FieldOf(death, "queue").string_value() == queue) return true;
  }
  return false;
}

}  // namespace sidehare::memory
