#include "daemon/patterns/topology.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/ids.h"
#include "daemon/model/argument_names.h"

namespace sidehare {
namespace {

void SetText(v1::Queue& queue, const char* argument, const std::string& text) {
  (*queue.mutable_arguments())[argument].set_string_value(text);
}

// The libraries send 32 bits, which a length limit may outgrow.
void SetNumber(v1::Queue& queue, const char* argument, int64_t number) {
  v1::Value& value = (*queue.mutable_arguments())[argument];
  if (std::in_range<int32_t>(number)) {
    value.set_int32_value(static_cast<int32_t>(number));
  } else {
    value.set_int_value(number);
  }
}

void Bind(v1::Queue& queue, const std::string& exchange,
          const std::string& key) {
  v1::Binding& binding = *queue.add_bindings();
  binding.set_exchange(exchange);
  binding.set_key(key);
}

class Builder {
 public:
  explicit Builder(const ReactiveCommonsConfig& config) : config_(config) {}

  void AddBaseExchanges() {
    AddExchange(config_.domain_events_exchange, "topic");
    AddExchange(config_.direct_messages_exchange, "direct");
    AddExchange(config_.global_reply_exchange, "topic");
  }

  void AddListener(v1::PatternKind kind, const std::string& queue,
                   const std::vector<std::string>& names) {
    switch (kind) {
      case v1::PATTERN_KIND_EVENT:
        BindNames(AddEventQueue(queue), names);
        break;
      case v1::PATTERN_KIND_NOTIFICATION:
        BindNames(AddPrivateQueue(queue), names);
        break;
      case v1::PATTERN_KIND_COMMAND:
        AddDirectQueue(queue, config_.max_command_bytes);
        if (config_.delayed_commands) AddDelayedQueue(queue);
        break;
      default:
        AddDirectQueue(queue, config_.max_query_bytes);
    }
  }

  void AddReplyQueue(const std::string& name) {
    AddExchange(config_.global_reply_exchange, "topic");
    Bind(AddPrivateQueue(name), config_.global_reply_exchange, name);
  }

  v1::Topology Take() { return std::move(topology_); }

 private:
  void AddExchange(const std::string& name, const char* type) {
    if (std::ranges::count(topology_.exchanges(), name, &v1::Exchange::name)) {
      return;
    }
    v1::Exchange& exchange = *topology_.add_exchanges();
    exchange.set_name(name);
    exchange.set_type(type);
  }

  void BindNames(v1::Queue& queue, const std::vector<std::string>& names) {
    AddExchange(config_.domain_events_exchange, "topic");
    for (const std::string& name : names) {
      Bind(queue, config_.domain_events_exchange, name);
    }
  }

  v1::Queue& AddPrivateQueue(const std::string& name) {
    v1::Queue& queue = *topology_.add_queues();
    queue.set_name(name);
    queue.set_durable(false);
    queue.set_exclusive(true);
    queue.set_auto_delete(true);
    // Nobody else could declare it.
    queue.set_auto_setup(true);
    return queue;
  }

  v1::Queue& AddSharedQueue(const std::string& name, int64_t max_bytes) {
    v1::Queue& queue = *topology_.add_queues();
    queue.set_name(name);
    queue.set_type(config_.queue_type);
    if (max_bytes > 0) SetNumber(queue, "x-max-length-bytes", max_bytes);
    return queue;
  }

  // What `queue` rejects leaves through `out`, waits for the retry delay, and
  // comes back through `back`.
  void AddRetryLoop(v1::Queue& queue, int64_t max_bytes, const std::string& key,
                    const std::string& out, const std::string& back) {
    SetText(queue, kDeadLetterExchange, out);
    v1::Queue& waiting = AddSharedQueue(queue.name() + ".DLQ", max_bytes);
    SetText(waiting, kDeadLetterExchange, back);
    SetNumber(waiting, "x-message-ttl", CeilMillis(config_.retry_delay));
    Bind(waiting, out, key);
  }

  v1::Queue& AddEventQueue(const std::string& name) {
    v1::Queue& queue = AddSharedQueue(name, config_.max_event_bytes);
    // The libraries have this exchange only with DLQ retry. Our own retries and
    // replays need it too, to keep an event's routing key.
    const std::string back = EventReturnExchange(config_);
    AddExchange(back, "topic");
    Bind(queue, back, "#");
    if (config_.dlq_retry) {
      AddExchange(back + ".DLQ", "topic");
      AddRetryLoop(queue, config_.max_event_bytes, "#", back + ".DLQ", back);
    }
    return queue;
  }

  void AddDirectQueue(const std::string& name, int64_t max_bytes) {
    const std::string& direct = config_.direct_messages_exchange;
    AddExchange(direct, "direct");
    v1::Queue& queue = AddSharedQueue(name, max_bytes);
    Bind(queue, direct, name);
    if (config_.dlq_retry) {
      AddExchange(direct + ".DLQ", "direct");
      AddRetryLoop(queue, max_bytes, name, direct + ".DLQ", direct);
    }
  }

  void AddDelayedQueue(const std::string& commands) {
    v1::Queue& queue =
        AddSharedQueue(commands + "-delayed", config_.max_command_bytes);
    SetText(queue, kDeadLetterExchange, config_.direct_messages_exchange);
    SetText(queue, kDeadLetterKey, commands);
    Bind(queue, config_.direct_messages_exchange, queue.name());
  }

  const ReactiveCommonsConfig& config_;
  v1::Topology topology_;
};

}  // namespace

v1::Topology PatternTopology(const ReactiveCommonsConfig& config) {
  Builder builder(config);
  builder.AddBaseExchanges();
  for (const v1::PatternKind kind :
       {v1::PATTERN_KIND_EVENT, v1::PATTERN_KIND_COMMAND,
        v1::PATTERN_KIND_QUERY}) {
    builder.AddListener(kind, PatternQueueName(config, kind), {});
  }
  return builder.Take();
}

v1::Topology PatternExchanges(const ReactiveCommonsConfig& config) {
  Builder builder(config);
  builder.AddBaseExchanges();
  return builder.Take();
}

std::string PatternQueueName(const ReactiveCommonsConfig& config,
                             v1::PatternKind kind) {
  switch (kind) {
    case v1::PATTERN_KIND_EVENT:
      return config.app_name + ".subsEvents";
    case v1::PATTERN_KIND_NOTIFICATION:
      return absl::StrCat(config.app_name, ".notification.", NewShortId());
    case v1::PATTERN_KIND_COMMAND:
      return config.app_name;
    default:
      return QueryKey(config.app_name);
  }
}

v1::Topology ListenTopology(const ReactiveCommonsConfig& config,
                            v1::PatternKind kind, const std::string& queue,
                            const std::vector<std::string>& names) {
  Builder builder(config);
  builder.AddListener(kind, queue, names);
  return builder.Take();
}

std::string ReplyQueuePrefix(const ReactiveCommonsConfig& config) {
  return config.app_name + ".replies.";
}

v1::Topology ReplyTopology(const ReactiveCommonsConfig& config,
                           const std::string& queue) {
  Builder builder(config);
  builder.AddReplyQueue(queue);
  return builder.Take();
}

std::string EventReturnExchange(const ReactiveCommonsConfig& config) {
  return absl::StrCat(config.app_name, ".", config.domain_events_exchange);
}

std::string QueryKey(absl::string_view target) {
  return absl::StrCat(target, ".query");
}

}  // namespace sidehare
