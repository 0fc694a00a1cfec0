#include "absl/strings/str_cat.h"
#include "daemon/config/sections.h"

namespace sidehare {
namespace {

// The longest name made from it is "<app>.notification.<22 characters>".
constexpr size_t kMaxAppNameBytes = kMaxNameBytes - 36;
// It becomes a 32-bit number of milliseconds.
constexpr Duration kMaxRetryDelay = std::chrono::days(24);

void ReadAppName(const Field& field, std::string& name) {
  if (!field.Name(name)) return;
  if (name.size() > kMaxAppNameBytes) {
    return field.Error(
        absl::StrCat("makes queue names too long; write at most ",
                     kMaxAppNameBytes, " bytes"));
  }
  v1::Queue queue;
  queue.set_name(name + ".query");
  queue.set_auto_setup(true);
  field.Check(ValidateQueue(queue));
}

void ReadMaxLengths(const Field& field, ReactiveCommonsConfig& patterns) {
  Section keys(field);
  const auto read = [&](absl::string_view key) {
    size_t bytes = 0;
    keys.Key(key, "Default: no limit.").Size(bytes, 1, kMaxSize);
    return static_cast<int64_t>(bytes);
  };
  patterns.max_event_bytes = read("events");
  patterns.max_command_bytes = read("commands");
  patterns.max_query_bytes = read("queries");
}

void ReadExchangeNames(const Field& field, Section& keys,
                       ReactiveCommonsConfig& patterns) {
  keys.Key("domain_events_exchange", "For events and notifications.")
      .Name(patterns.domain_events_exchange);
  keys.Key("direct_messages_exchange", "For commands and queries.")
      .Name(patterns.direct_messages_exchange);
  keys.Key("global_reply_exchange", "For replies.")
      .Name(patterns.global_reply_exchange);
  if (patterns.direct_messages_exchange == patterns.domain_events_exchange ||
      patterns.direct_messages_exchange == patterns.global_reply_exchange) {
    field.Error(
        "direct_messages_exchange is a direct exchange and the other two are "
        "topic ones; give it a name of its own");
  }
}

}  // namespace

void ReadReactiveCommons(const Field& field, Config& config) {
  ReactiveCommonsConfig patterns;
  Section keys(field);
  ReadAppName(
      keys.RequiredKey("app_name",
                       "The name by which other applications reach this one."),
      patterns.app_name);
  const Field transport = keys.Key("transport", "Default: default_transport.");
  if (!ReadReference(transport, "transport", NamesOf(config.transports),
                     patterns.transport)) {
    patterns.transport = config.default_transport;
  }
  if (field.given() && transport.node() == nullptr &&
      patterns.transport.empty() && config.transports.size() > 1) {
    transport.Error(
        "there are several transports; name one here, or set "
        "default_transport");
  }
  if (!ReadReference(keys.Key("bus", "Default: default_bus."), "bus",
                     NamesOf(config.buses), patterns.bus)) {
    patterns.bus = config.default_bus;
  }
  ReadExchangeNames(field, keys, patterns);
  keys.Key("prefetch", "The most unsettled deliveries from one queue.")
      .Integer(patterns.prefetch, 1, kMaxPrefetch);
  keys.Key("reply_timeout", "How long a query waits for its reply.")
      .Time(patterns.reply_timeout, kMinTimeout, kMaxTimeout);
  keys.Key("unhandled_timeout",
           "A message that nobody listens for is then parked.")
      .Time(patterns.unhandled_timeout, kMinTimeout, kMaxDelay);
  keys.Key("persistent_events", "Events survive a broker restart.")
      .Flag(patterns.persistent_events);
  keys.Key("persistent_commands", "Commands survive a broker restart.")
      .Flag(patterns.persistent_commands);
  keys.Key("persistent_queries", "Queries survive a broker restart.")
      .Flag(patterns.persistent_queries);
  keys.Key("dlq_retry", "Retry through .DLQ queues. All instances must agree.")
      .Flag(patterns.dlq_retry);
  keys.Key("retry_delay", "The wait before a retry. All instances must agree.")
      .Time(patterns.retry_delay, Duration::zero(), kMaxRetryDelay);
  keys.Key("queue_type", "Default: the broker's. All instances must agree.")
      .Choice(patterns.queue_type, {"classic", "quorum"});
  ReadMaxLengths(keys.Key("max_length_bytes",
                          "The queues' size limits. All instances must agree."),
                 patterns);
  keys.Key("delayed_commands",
           "Declare the queue that Java senders delay through.")
      .Flag(patterns.delayed_commands);
  keys.Key("max_retries", "How many attempts follow the first.")
      .Integer(patterns.max_retries, 0, kMaxRetries);
  if (field.given()) config.reactive_commons = std::move(patterns);
}

}  // namespace sidehare
