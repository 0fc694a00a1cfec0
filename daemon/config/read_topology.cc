#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "daemon/config/consumer_timeout.h"
#include "daemon/config/sections.h"
#include "daemon/model/argument_names.h"
#include "daemon/model/helper_queues.h"

namespace sidehare {
namespace {

using Bindings = google::protobuf::RepeatedPtrField<v1::Binding>;
using ArgumentFields = std::map<std::string, Field>;

bool ReadFlag(const Field& field, bool value) {
  field.Flag(value);
  return value;
}

bool HasWildcard(absl::string_view key) {
  const std::vector<absl::string_view> words = absl::StrSplit(key, '.');
  return std::ranges::any_of(
      words, [](absl::string_view word) { return word == "*" || word == "#"; });
}

void ReadExchangeType(const Field& field, v1::Exchange& exchange) {
  std::string type;
  if (!field.Name(type)) return;
  if (!absl::StartsWith(type, "x-")) {
    absl::AsciiStrToLower(&type);
    const std::vector<absl::string_view> known = {"direct", "fanout", "headers",
                                                  "topic"};
    if (std::ranges::count(known, absl::string_view(type)) == 0) {
      return field.ErrorUnknown(
          "unknown exchange type (a plugin's starts with x-)", type, known);
    }
  }
  exchange.set_type(type);
}

// The failure queue must outlast its consumers, and keep a message however
// often it is listed.
void ShapeFailureQueue(const Field& field, v1::Queue& queue) {
  if (IsTemporary(queue) || !queue.durable() || queue.type() == "stream") {
    return field.Error(
        "holds the messages of failure_transport, so it cannot be exclusive, "
        "auto-delete, transient or a stream; remove that");
  }
  if (queue.type().empty()) queue.set_type("quorum");
  if (queue.type() == "quorum" &&
      !queue.arguments().contains(kDeliveryLimitArgument)) {
    (*queue.mutable_arguments())[kDeliveryLimitArgument].set_int_value(
        kNoDeliveryLimit);
  }
}

// Reports each wrong argument on its own line, and leaves it out.
void CheckQueueArguments(const ArgumentFields& fields, Arguments& arguments) {
  for (const auto& [name, field] : fields) {
    const auto it = arguments.find(name);
    if (it == arguments.end()) continue;
    if (!field.Check(ValidateQueueArgument(name, it->second))) {
      arguments.erase(it);
    } else if (name == kDeliveryLimitArgument && it->second.int_value() < 0) {
      field.Warn(
          absl::StrCat("RabbitMQ 3 takes -1 as a limit, and drops a message on "
                       "its first requeue; ",
                       kNoDeliveryLimit, " means no limit to every version"));
    }
  }
}

// Lets the broker wait as long for an ack as the daemon does.
void FitConsumerTimeout(const ArgumentFields& fields, Duration ack_timeout,
                        v1::Queue& queue) {
  const Duration needed = NeededConsumerTimeout(ack_timeout);
  if (queue.arguments().contains(kConsumerTimeout)) {
    if (queue.arguments().at(kConsumerTimeout).int_value() <=
        CeilMillis(ack_timeout)) {
      fields.at(kConsumerTimeout)
          .Warn(absl::StrCat(
              "is not above the ack_timeout of ", FormatDuration(ack_timeout),
              ", so the broker would close the consumer first; raise it to ",
              CeilMillis(needed)));
    }
  } else if (needed > kBrokerConsumerTimeout && queue.type() != "stream") {
    (*queue.mutable_arguments())[kConsumerTimeout].set_int_value(
        CeilMillis(needed));
  }
}

class TopologyReader {
 public:
  TopologyReader(const TransportContext& context, TransportConfig& transport)
      : context_(context), transport_(transport) {
    helper_queues_.insert(DueQueue(context.name_space).name());
    for (const int64_t level : kWaitLevelsMs) {
      helper_queues_.insert(WaitQueueName(context.name_space, level));
    }
  }

  void Read(Section& options) {
    const Field main = options.Key(
        "exchange", "Where publishes go by default, and binding_keys bind to.");
    options.Key("exchanges", "Exchanges, by name.")
        .Map([&](const std::string& name, const Field& field) {
          Section keys(field);
          AddExchange(field, name, ReadExchange(keys));
        });
    ReadMainExchange(main);
    const Field queues = options.Key("queues", "Queues, by name.");
    queues.Map([&](const std::string& name, const Field& field) {
      ReadQueue(field, name);
    });
    if (context_.takes_failures && transport_.queues.size() > 1) {
      queues.Error(
          "failure_transport needs to know where to park, and this has several "
          "queues; give it a transport with one queue, or none");
    }
    for (auto& [name, exchange] : exchanges_) {
      *transport_.topology.add_exchanges() = std::move(exchange);
    }
  }

 private:
  struct ExchangeEntry {
    v1::Exchange exchange;
    std::optional<bool> allow_unroutable;
  };

  void ReadMainExchange(const Field& field) {
    has_main_exchange_ = field.given();
    Section keys(field);
    std::string& name = transport_.default_exchange;
    const bool named =
        keys.RequiredKey("name", "The exchange's name.").Name(name);
    ExchangeEntry entry = ReadExchange(keys);
    if (!named) return;
    if (!exchanges_.contains(name)) {
      AddExchange(field, name, std::move(entry));
    } else if (field.node()->children.size() > 1) {
      field.Error(
          "is under `exchanges` too; keep its settings there, and only `name` "
          "here");
    }
    if (exchanges_[name].internal()) {
      field.Error(
          "is internal, so nothing can be published to it; remove that");
    }
  }

  ExchangeEntry ReadExchange(Section& keys) const {
    ExchangeEntry entry;
    v1::Exchange& exchange = entry.exchange;
    ReadExchangeType(keys.Key("type",
                              "direct (the default), topic, fanout, headers, "
                              "or a plugin's x- type."),
                     exchange);
    exchange.set_durable(
        ReadFlag(keys.Key("durable", "It survives a broker restart."), true));
    exchange.set_auto_delete(ReadFlag(
        keys.Key("auto_delete", "It is deleted with its last binding."),
        false));
    exchange.set_internal(ReadFlag(
        keys.Key("internal", "Only other exchanges can feed it."), false));
    if (bool allow = false;
        keys.Key("allow_unroutable",
                 "A publish that reaches no queue still succeeds.")
            .Flag(allow)) {
      entry.allow_unroutable = allow;
    }
    exchange.set_auto_setup(ReadAutoSetup(keys));
    ReadArguments(keys.Key("arguments", "Such as alternate-exchange."),
                  *exchange.mutable_arguments());
    ReadBindings(keys, *exchange.mutable_bindings());
    return entry;
  }

  void AddExchange(const Field& field, const std::string& name,
                   ExchangeEntry entry) {
    v1::Topology one;
    v1::Exchange& exchange = *one.add_exchanges() = std::move(entry.exchange);
    exchange.set_name(name);
    NormalizeTopology(transport_.auto_setup, one);
    field.Check(ValidateExchange(exchange));
    exchanges_[name] = std::move(exchange);
    if (entry.allow_unroutable)
      transport_.allow_unroutable[name] = *entry.allow_unroutable;
  }

  bool ReadAutoSetup(Section& keys) const {
    return ReadFlag(keys.Key("auto_setup",
                             "false if someone else declares it. Default: the "
                             "transport's setting."),
                    transport_.auto_setup);
  }

  void ReadBindings(Section& owner, Bindings& bindings) const {
    owner.Key("bindings", "The exchanges that feed it.")
        .List([&](const Field& field) {
          const size_t errors = field.error_count();
          v1::Binding binding;
          Section keys(field);
          keys.RequiredKey("exchange", "The exchange to bind to.")
              .Name(*binding.mutable_exchange());
          keys.Key("key", "A routing key, or a topic pattern.")
              .Text(*binding.mutable_key());
          ReadArguments(
              keys.Key("arguments", "What a headers exchange matches."),
              *binding.mutable_arguments());
          if (field.error_count() == errors)
            AddBinding(field, std::move(binding), bindings);
        });
  }

  void ReadBindingKeys(const Field& field, Bindings& bindings) const {
    if (field.node() != nullptr &&
        field.node()->kind == YamlNode::Kind::kNull) {
      field.Error("has no value; write [] for none, and \"#\" in quotes");
    } else if (field.given() && !has_main_exchange_) {
      field.Error(
          "there is no exchange to bind to; set options.exchange, or use "
          "`bindings` and name one");
    } else if (field.given() && absl::StrContains(field.node()->text, ',')) {
      field.Error("has a comma but is not a list; put it in [ ]");
    }
    field.List([&](const Field& item) {
      v1::Binding binding;
      binding.set_exchange(transport_.default_exchange);
      if (item.Text(*binding.mutable_key()) && !binding.exchange().empty()) {
        AddBinding(item, std::move(binding), bindings);
      }
    });
  }

  void AddBinding(const Field& field, v1::Binding binding,
                  Bindings& bindings) const {
    if (!field.Check(ValidateBinding(binding))) return;
    if (const auto it = exchanges_.find(binding.exchange());
        it != exchanges_.end() && it->second.auto_setup() &&
        it->second.type() == "direct" && HasWildcard(binding.key())) {
      field.Warn(
          "has a wildcard, which a direct exchange takes as plain text; give "
          "the exchange `type: topic`");
    }
    *bindings.Add() = std::move(binding);
  }

  void ReadQueue(const Field& field, const std::string& name) {
    v1::Topology one;
    v1::Queue& queue = *one.add_queues();
    queue.set_name(name);
    Section keys(field);
    keys.Key("type", "Default: the broker's.")
        .Choice(*queue.mutable_type(), {"classic", "quorum", "stream"});
    queue.set_exclusive(
        ReadFlag(keys.Key("exclusive",
                          "It lives and dies with the daemon's connection."),
                 false));
    queue.set_durable(ReadFlag(
        keys.Key(
            "durable",
            "It survives a broker restart. Default: true, unless exclusive."),
        !queue.exclusive()));
    queue.set_auto_delete(ReadFlag(
        keys.Key("auto_delete", "It is deleted when its last consumer stops."),
        false));
    queue.set_auto_setup(ReadAutoSetup(keys));
    ArgumentFields arguments;
    const size_t errors = field.error_count();
    ReadArguments(keys.Key("arguments", "Such as x-max-length."),
                  *queue.mutable_arguments(),
                  [&](const std::string& key, const Field& argument) {
                    arguments.emplace(key, argument);
                  });
    ReadBindingKeys(
        keys.Key("binding_keys", "Keys to bind to options.exchange."),
        *queue.mutable_bindings());
    ReadBindings(keys, *queue.mutable_bindings());
    QueueSettings& settings = transport_.queues[name] = transport_.defaults;
    ReadConsumerKeys(keys, transport_.kind, settings);
    ReadRetryKey(keys, settings.retry);

    NormalizeTopology(transport_.auto_setup, one);
    CheckQueueArguments(arguments, *queue.mutable_arguments());
    // It would seem to lack a dead-letter exchange that was only wrong.
    if (field.error_count() != errors) {
      queue.mutable_arguments()->erase(kDeadLetterKey);
    }
    CheckQueue(field, queue);
    if (context_.takes_failures) ShapeFailureQueue(field, queue);
    if (transport_.kind == TransportKind::kAmqp) {
      FitConsumerTimeout(arguments, settings.ack_timeout, queue);
    }
    *transport_.topology.add_queues() = std::move(queue);
  }

  void CheckQueue(const Field& field, const v1::Queue& queue) const {
    if (queue.name().empty()) {
      return field.Error(
          "a queue in the file needs a name; for a generated one, declare it "
          "in ConsumeRequest.declare");
    }
    if (helper_queues_.contains(queue.name())) {
      return field.Error(
          "is the name of a queue that holds retries; rename it, or change "
          "`namespace`");
    }
    if (field.Check(ValidateQueue(queue)) && !queue.durable() &&
        !queue.exclusive() && queue.auto_setup() &&
        transport_.kind == TransportKind::kAmqp) {
      field.Warn(
          "RabbitMQ 4.3 refuses a queue that is neither durable nor exclusive; "
          "remove `durable: false`, and use auto_delete or x-expires to clean "
          "up");
    }
  }

  const TransportContext& context_;
  TransportConfig& transport_;
  std::set<std::string> helper_queues_;
  // By name, so that the order in the file does not matter.
  std::map<std::string, v1::Exchange> exchanges_;
  bool has_main_exchange_ = false;
};

}  // namespace

void ReadTopology(Section& options, const TransportContext& context,
                  TransportConfig& transport) {
  TopologyReader(context, transport).Read(options);
}

}  // namespace sidehare
