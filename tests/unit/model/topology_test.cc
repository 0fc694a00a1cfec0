#include "daemon/model/topology.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace sidehare {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

v1::Topology Normalized(const std::string& text, bool auto_setup = true) {
  v1::Topology topology;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &topology));
  NormalizeTopology(auto_setup, topology);
  return topology;
}

std::string Argument(const std::string& name, const std::string& value) {
  return absl::StrCat("arguments {key: '", name, "' value {", value, "}} ");
}

std::string QueueWith(const std::string& fields) {
  return absl::StrCat("queues {name: 'q' ", fields, "}");
}

std::string Fault(const std::string& topology) {
  return std::string(ValidateTopology(Normalized(topology)).message());
}

TEST(TopologyTest, NormalizingFillsInDefaultsAndKeepsWhatWasSaid) {
  const v1::Topology topology = Normalized(
      "exchanges {name: 'e'} exchanges {name: 'amq.topic' auto_setup: true}"
      "queues {name: 'q'} queues {exclusive: true}",
      /*auto_setup=*/false);
  EXPECT_EQ(topology.exchanges(0).type(), "direct");
  EXPECT_TRUE(topology.exchanges(0).durable());
  EXPECT_FALSE(topology.exchanges(0).auto_setup());
  EXPECT_EQ(topology.exchanges(1).type(), "topic");
  EXPECT_TRUE(topology.exchanges(1).auto_setup());
  EXPECT_TRUE(topology.queues(0).durable());
  EXPECT_FALSE(IsTemporary(topology.queues(0)));
  EXPECT_FALSE(topology.queues(1).durable());
  EXPECT_TRUE(IsTemporary(topology.queues(1)));
  EXPECT_TRUE(ValidateTopology(topology).ok());
}

TEST(TopologyTest, OnlyKnownArgumentsChangeType) {
  const v1::Queue queue =
      Normalized(QueueWith(Argument("x-queue-type", "string_value: 'quorum'") +
                           Argument("x-message-ttl", "string_value: '500'") +
                           Argument("x-max-length", "double_value: 1e3") +
                           Argument("x-single-active-consumer",
                                    "string_value: 'true'") +
                           Argument("mine", "string_value: '7'")))
          .queues(0);
  EXPECT_EQ(queue.type(), "quorum");
  EXPECT_FALSE(queue.arguments().contains("x-queue-type"));
  EXPECT_EQ(queue.arguments().at("x-message-ttl").int_value(), 500);
  EXPECT_EQ(queue.arguments().at("x-max-length").int_value(), 1000);
  EXPECT_TRUE(queue.arguments().at("x-single-active-consumer").bool_value());
  EXPECT_EQ(queue.arguments().at("mine").string_value(), "7");
}

TEST(TopologyTest, RefusesWhatNoBrokerWouldAccept) {
  const std::pair<std::string, std::string> cases[] = {
      {"exchanges {}", "has no name"},
      {"exchanges {name: 'amq.mine'}", "reserves"},
      {"exchanges {name: 'amq.topic' type: 'fanout'}", "durable topic"},
      {"exchanges {name: 'a\\nb'}", "line break"},
      {"exchanges {name: 'e' bindings {}}", "has no exchange"},
      {"queues {}", "has no name"},
      {"queues {name: 'amq.q'}", "reserves"},
      {"queues {name: '" + std::string(256, 'q') + "'}", "256 bytes"},
      {QueueWith("type: 'lazy'"), "no queue type"},
      {QueueWith("type: 'quorum' exclusive: true"), "cannot be exclusive"},
      {QueueWith("type: 'quorum' durable: false"), "cannot be transient"},
      {QueueWith("type: 'stream' auto_delete: true"), "cannot be auto-delete"},
      {QueueWith("type: 'stream' " +
                 Argument("x-queue-type", "string_value: 'quorum'")),
       "differs"},
      {QueueWith(Argument("x-message-ttl", "string_value: '5s'")),
       "whole number"},
      {QueueWith(Argument("x-max-priority", "int32_value: 256")), "0 to 255"},
      {QueueWith(Argument("x-overflow", "string_value: 'drop'")), "drop-head"},
      {QueueWith(Argument("x-dead-letter-exchange", "int_value: 1")),
       "must be a string"},
      {QueueWith(Argument("x-dead-letter-routing-key", "string_value: 'k'")),
       "needs x-dead-letter-exchange"},
      {QueueWith("bindings {exchange: 'e' " +
                 Argument("x-match", "string_value: 'some'") + "}"),
       "all, any"},
  };
  for (const auto& [topology, fault] : cases) {
    EXPECT_THAT(Fault(topology), HasSubstr(fault)) << topology;
  }
}

TEST(TopologyTest, RefusesValuesThatAmqpCannotCarryAndNamesTheField) {
  for (const char* value :
       {"double_value: nan", "list_value {values {double_value: inf}}",
        "decimal_value {scale: 256}", "decimal_value {unscaled: 2147483648}",
        "timestamp_value {seconds: -1}"}) {
    EXPECT_THAT(Fault(QueueWith(Argument("mine", value))),
                HasSubstr("field \"mine\""))
        << value;
  }
  EXPECT_THAT(Fault(QueueWith(Argument(std::string(256, 'n'), ""))),
              HasSubstr("255 bytes"));
}

TEST(TopologyTest, ArgumentsNestSixteenDeep) {
  Arguments arguments;
  v1::Value* value = &arguments["deep"];
  for (int i = 0; i < 8; ++i) {
    value = value->mutable_list_value()->add_values();
    value = &(*value->mutable_table_value()->mutable_fields())["in"];
  }
  EXPECT_TRUE(ValidateArguments(arguments).ok());
  value->mutable_list_value();
  EXPECT_THAT(ValidateArguments(arguments).ToString(), HasSubstr("16 deep"));
}

TEST(TopologyTest, ArgumentsMustFitAFrameAndTheErrorShowsNoValue) {
  // Lengths of the table, name and string, the name, and the type letter.
  constexpr size_t kOverhead = 4 + 1 + 4 + 1 + 1;
  Arguments arguments;
  std::string& text = *arguments["k"].mutable_string_value();
  text.assign(kMaxArgumentsBytes - kOverhead, 'x');
  EXPECT_TRUE(ValidateArguments(arguments).ok());
  text += 'x';
  EXPECT_THAT(ValidateArguments(arguments).ToString(),
              testing::AllOf(HasSubstr("120KiB"), Not(HasSubstr("xx"))));
}

TEST(TopologyTest, BindingsAreTheSameWhateverTheOrderOfArguments) {
  const std::string one = Argument("a", "int_value: 1");
  const std::string two = Argument("b", "int_value: 2");
  const auto binding = [](const std::string& fields) {
    return Normalized(QueueWith("bindings {exchange: 'e' " + fields + "}"))
        .queues(0)
        .bindings(0);
  };
  EXPECT_TRUE(SameBinding(binding(one + two), binding(two + one)));
  EXPECT_FALSE(SameBinding(binding(one), binding(two)));
  EXPECT_FALSE(SameBinding(binding("key: 'k'"), binding("")));
}

}  // namespace
}  // namespace sidehare
