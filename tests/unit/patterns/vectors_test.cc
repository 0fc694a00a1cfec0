// Runs every case of vectors.json: messages and topologies as the Java and Go
// libraries make them, and the handler that they choose for a name.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "daemon/base/ids.h"
#include "daemon/base/time.h"
#include "daemon/model/topic.h"
#include "daemon/model/topology.h"
#include "daemon/patterns/discard.h"
#include "daemon/patterns/envelope.h"
#include "daemon/patterns/headers.h"
#include "daemon/patterns/reply.h"
#include "daemon/patterns/topology.h"

namespace sidehare {
namespace {

using Json = nlohmann::json;

std::vector<Json> Vectors(const char* section,
                          const std::set<std::string>& kinds = {}) {
  static const Json all =
      Json::parse(std::ifstream("tests/unit/patterns/vectors.json"));
  std::vector<Json> chosen;
  for (const Json& vector : all.at(section)) {
    if (kinds.empty() || kinds.contains(vector["kind"])) {
      chosen.push_back(vector);
    }
  }
  return chosen;
}

std::string NameOf(const testing::TestParamInfo<Json>& info) {
  return absl::StrReplaceAll(info.param.value("id", std::to_string(info.index)),
                             {{"-", "_"}});
}

// NOLINTNEXTLINE(misc-no-recursion)
v1::Value ToValue(const Json& typed) {
  v1::Value value;
  const Json& plain = typed["value"];
  if (typed["type"] == "S") {
    value.set_string_value(plain.get<std::string>());
  } else if (typed["type"] == "T") {
    value.mutable_timestamp_value()->set_seconds(plain);
  } else if (typed["type"] == "A") {
    for (const Json& item : plain) {
      *value.mutable_list_value()->add_values() = ToValue(item);
    }
  } else if (typed["type"] == "F") {
    for (const auto& [name, item] : plain.items()) {
      (*value.mutable_table_value()->mutable_fields())[name] = ToValue(item);
    }
  } else {
    value.set_int_value(plain);
  }
  return value;
}

Json Typed(const char* type, const Json& value) {
  return {{"type", type}, {"value", value}};
}

Json ToJson(const Arguments& fields) {
  Json typed = Json::object();
  for (const auto& [name, value] : fields) {
    if (value.has_string_value()) {
      typed[name] = Typed("S", value.string_value());
    } else if (value.has_int32_value()) {
      typed[name] = Typed("I", value.int32_value());
    } else {
      typed[name] = Typed("l", value.int_value());
    }
  }
  return typed;
}

v1::Message ToMessage(const Json& vector) {
  v1::Message message;
  message.set_body(vector["body"].get<std::string>());
  message.set_content_type(vector["properties"].value("content_type", ""));
  message.set_message_id(vector["properties"].value("message_id", ""));
  for (const auto& [name, typed] : vector["headers"].items()) {
    (*message.mutable_headers())[name] = ToValue(typed);
  }
  return message;
}

v1::PatternKind KindOf(const Json& vector) {
  if (vector["kind"] == "notification") return v1::PATTERN_KIND_NOTIFICATION;
  if (vector["kind"] == "command") return v1::PATTERN_KIND_COMMAND;
  if (vector["kind"] == "query") return v1::PATTERN_KIND_QUERY;
  return v1::PATTERN_KIND_EVENT;
}

v1::Incoming Read(const Json& vector) {
  v1::Message message = ToMessage(vector);
  v1::Incoming incoming;
  EXPECT_EQ(
      ReadEnvelope(KindOf(vector), vector["routing_key"].get<std::string>(),
                   message, message.body(), incoming),
      absl::OkStatus());
  return incoming;
}

void ExpectSameOnTheWire(const v1::Message& ours, const Json& vector) {
  EXPECT_EQ(Json(ours.body()), vector["body"]);
  EXPECT_EQ(Json(ours.content_type()), vector["properties"]["content_type"]);
  EXPECT_EQ(ours.content_encoding(),
            ours.content_type() == "text/csv" ? "" : "UTF-8");
  EXPECT_EQ(Json(ours.app_id()), vector["properties"]["app_id"]);
  EXPECT_EQ(ours.message_id().size(), 36);
  EXPECT_GT(ours.timestamp().seconds(), 1'700'000'000);
  EXPECT_LE(ours.timestamp().seconds(), UnixMillisNow() / 1000);
  EXPECT_EQ(ours.correlation_id() + ours.reply_to() + ours.type(), "");

  Json headers = Json::object();
  for (const auto& [name, typed] : vector["headers"].items()) {
    if (!absl::StrContains(name, "-death")) headers[name] = typed;
  }
  if (headers.contains(kTimeoutHeader)) {
    headers[kTimeoutHeader] = Typed("I", 15000);
  }
  EXPECT_EQ(ToJson(ours.headers()), headers);
}

class MessageVector : public testing::TestWithParam<Json> {};
INSTANTIATE_TEST_SUITE_P(
    All, MessageVector,
    testing::ValuesIn(Vectors("messages", {"event", "notification", "command",
                                           "query", "discard"})),
    NameOf);

TEST_P(MessageVector, IsRead) {
  const Json& expect = GetParam()["expect"];
  const v1::Incoming incoming = Read(GetParam());
  const v1::Envelope& envelope = incoming.envelope();
  EXPECT_EQ(Json(envelope.name()), expect["name"]);
  EXPECT_EQ(Json(envelope.id()),
            expect.value("id", GetParam()["properties"]["message_id"]));
  EXPECT_EQ(Json(incoming.source()), GetParam()["properties"]["app_id"]);
  const std::vector<std::string> forms = {"envelope", "cloudevent", "raw"};
  EXPECT_EQ(Json(forms.at(envelope.format())), expect["form"]);

  const std::string body = GetParam()["body"];
  if (expect["form"] == "envelope") {
    EXPECT_THAT(body, testing::EndsWith("ata\":" + envelope.data() + "}"));
  } else {
    EXPECT_EQ(envelope.data(), body);
  }
  const auto timeout = envelope.headers().find(kTimeoutHeader);
  EXPECT_EQ(timeout == envelope.headers().end()
                ? Json()
                : Json(timeout->second.int_value()),
            expect.value("timeout_ms", Json()));
  EXPECT_EQ(CountRejections(ToMessage(GetParam()), expect.value("queue", "")),
            expect.value("failures", 0));
}

TEST_P(MessageVector, IsWrittenAlike) {
  v1::Incoming incoming = Read(GetParam());
  absl::StatusOr<v1::Message> ours = WriteEnvelope(
      KindOf(GetParam()), incoming.source(), *incoming.mutable_envelope());
  ASSERT_TRUE(ours.ok()) << ours.status();
  if (GetParam()["kind"] == "query") {
    SetReplyAddress(*ours, ReadReplyAddress(ToMessage(GetParam())).value());
    SetQueryTimeout(*ours, std::chrono::seconds(15));
  }
  ExpectSameOnTheWire(*ours, GetParam());
}

class DiscardVector : public testing::TestWithParam<Json> {};
INSTANTIATE_TEST_SUITE_P(All, DiscardVector,
                         testing::ValuesIn(Vectors("messages", {"discard"})),
                         NameOf);

TEST_P(DiscardVector, IsMadeFromItsOriginal) {
  const std::vector<Json> all = Vectors("messages");
  const auto original = std::ranges::find_if(all, [](const Json& vector) {
    return vector["id"] == GetParam()["expect"]["discard_of"];
  });
  ASSERT_NE(original, all.end());
  const DiscardEvent event =
      MakeDiscardEvent("java-server",
                       (*original)["routing_key"].get<std::string>(),
                       ToMessage(*original))
          .value_or(DiscardEvent());
  EXPECT_EQ(Json(event.name), GetParam()["routing_key"]);
  EXPECT_FALSE(event.message.transient());
  ExpectSameOnTheWire(event.message, GetParam());
}

TEST_P(DiscardVector, HasNoDiscardEventOfItsOwn) {
  EXPECT_FALSE(MakeDiscardEvent("app", "any", ToMessage(GetParam())));
}

class ReplyVector : public testing::TestWithParam<Json> {};
INSTANTIATE_TEST_SUITE_P(All, ReplyVector,
                         testing::ValuesIn(Vectors("messages", {"reply"})),
                         NameOf);

TEST_P(ReplyVector, IsReadAndWrittenAlike) {
  const Json& expect = GetParam()["expect"];
  const std::string app = GetParam()["properties"]["app_id"];
  const ReplyAddress address = {
      GetParam()["routing_key"],
      GetParam()["headers"][kCorrelationHeader]["value"]};
  EXPECT_EQ(address.UnderstandsErrors(),
            absl::StartsWith(GetParam()["id"].get<std::string>(), "go-"));

  const absl::StatusOr<std::string> result = ReadReply(ToMessage(GetParam()));
  v1::Message ours;
  if (expect["outcome"] == "error") {
    const std::string error = expect["message"];
    EXPECT_EQ(result.status(), absl::UnknownError(error));
    ours = WriteErrorReply(app, address, error);
  } else {
    EXPECT_EQ(Json(result.value()),
              expect["outcome"] == "empty" ? Json("") : GetParam()["body"]);
    ours.set_body(*result);
    ours.set_content_type(ToMessage(GetParam()).content_type());
    ours = WriteReply(app, address, ours).value();
  }
  EXPECT_TRUE(ours.transient());
  ExpectSameOnTheWire(ours, GetParam());
}

class MatchingVector : public testing::TestWithParam<Json> {};
INSTANTIATE_TEST_SUITE_P(All, MatchingVector,
                         testing::ValuesIn(Vectors("matching")), NameOf);

TEST_P(MatchingVector, ChoosesTheSameHandler) {
  const TopicSet names(GetParam()["patterns"].get<std::vector<std::string>>());
  const std::string* best =
      names.BestMatch(GetParam()["name"].get<std::string>());
  EXPECT_EQ(best == nullptr ? Json() : Json(*best), GetParam()["expect"]);
}

// Each exchange, queue and binding as one line, without the random part of a
// private queue's name.
class Declarations {
 public:
  void Add(Json item) {
    for (const char* key : {"name", "queue"}) {
      if (!item.contains(key)) continue;
      const std::string name = item[key];
      const bool replies = absl::StrContains(name, ".replies.");
      if (!replies && !absl::StrContains(name, ".notification.")) continue;
      item[key] = name.substr(0, name.size() - 22);
      // Java's own reply id and "classic" on private queues are free choices.
      if (replies) item.erase("routing_key");
      if (item.contains("arguments")) item["arguments"].erase("x-queue-type");
    }
    lines.insert(item.dump());
  }

  void AddAll(v1::Topology topology) {
    const v1::Topology written = topology;
    NormalizeTopology(/*auto_setup=*/true, topology);
    EXPECT_EQ(ValidateTopology(topology), absl::OkStatus());
    for (const v1::Exchange& exchange : topology.exchanges()) {
      Add({{"name", exchange.name()},
           {"type", exchange.type()},
           {"durable", exchange.durable()},
           {"auto_delete", exchange.auto_delete()},
           {"internal", exchange.internal()},
           {"arguments", ToJson(exchange.arguments())}});
    }
    for (const v1::Queue& queue : written.queues()) {
      Json arguments = ToJson(queue.arguments());
      if (!queue.type().empty()) {
        arguments["x-queue-type"] = Typed("S", queue.type());
      }
      Add({{"name", queue.name()},
           {"durable", !queue.has_durable() || queue.durable()},
           {"exclusive", queue.exclusive()},
           {"auto_delete", queue.auto_delete()},
           {"arguments", arguments}});
      for (const v1::Binding& binding : queue.bindings()) {
        AddBinding(queue.name(), binding.exchange(), binding.key());
      }
    }
  }

  void AddBinding(const std::string& queue, const std::string& exchange,
                  const std::string& key) {
    Add({{"queue", queue}, {"exchange", exchange}, {"routing_key", key}});
  }

  std::set<std::string> lines;
};

ReactiveCommonsConfig ToConfig(Json settings) {
  for (auto it = settings.begin(); it != settings.end();) {
    it = it->is_null() ? settings.erase(it) : std::next(it);
  }
  const int64_t max_bytes = settings.value("max_length_bytes", 0);
  return {.app_name = settings["app"],
          .dlq_retry = settings["dlq_retry"],
          .retry_delay =
              std::chrono::milliseconds(settings.value("retry_delay_ms", 1000)),
          .queue_type = settings.value("queue_type", ""),
          .max_event_bytes = max_bytes,
          .max_command_bytes = max_bytes,
          .max_query_bytes = max_bytes,
          .delayed_commands = settings["delayed_commands"]};
}

class TopologyVector : public testing::TestWithParam<Json> {};
INSTANTIATE_TEST_SUITE_P(All, TopologyVector,
                         testing::ValuesIn(Vectors("topologies")), NameOf);

TEST_P(TopologyVector, IsDeclaredAlike) {
  const ReactiveCommonsConfig config = ToConfig(GetParam()["settings"]);
  Declarations theirs;
  for (const char* section : {"exchanges", "queues", "bindings"}) {
    for (const Json& item : GetParam()[section]) theirs.Add(item);
  }
  // The one addition: the way back for our own retries.
  Json back = GetParam()["exchanges"][0];
  back["name"] = config.app_name + ".domainEvents";
  theirs.Add(back);
  theirs.AddBinding(config.app_name + ".subsEvents", back["name"], "#");

  Declarations ours;
  ours.AddAll(PatternTopology(config));
  ours.AddAll(ReplyTopology(config, ReplyQueuePrefix(config) + NewShortId()));
  for (const auto& [kind, name] :
       {std::pair(v1::PATTERN_KIND_EVENT, "order.created"),
        std::pair(v1::PATTERN_KIND_NOTIFICATION, "cache.invalidated"),
        std::pair(v1::PATTERN_KIND_COMMAND, "invoice.send"),
        std::pair(v1::PATTERN_KIND_QUERY, "product.get")}) {
    ours.AddAll(
        ListenTopology(config, kind, PatternQueueName(config, kind), {name}));
  }
  EXPECT_THAT(ours.lines, testing::ContainerEq(theirs.lines));
}

}  // namespace
}  // namespace sidehare
