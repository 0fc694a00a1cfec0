#include <cstdlib>
#include <fstream>

#include "daemon/base/log.h"
#include "tests/unit/middleware/fixture.h"

namespace sidehare {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kParent[] =
    "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";

TEST_F(ChainTest, AnEmptyChainIsDoneAtOnce) {
  Build({});
  Batch batch({"1"});
  Start(batch);
  EXPECT_TRUE(chains_.at("bus").empty());
  EXPECT_TRUE(batch.done);
}

TEST_F(ChainTest, TheLoggerWritesOneLineWithoutTheBody) {
  Build({"logger"});
  Batch batch({"secret"});
  batch.messages[0].set_type("a\nb");
  batch.passage.direction = Passage::Direction::kDeliver;
  batch.passage.queue = "q";
  const auto log_and_exit = [&] {
    Start(batch);
    FlushLog();
    std::_Exit(0);
  };
  // In a process of its own, since the log ends with its flush.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  std::filesystem::remove(folder_);
  EXPECT_EXIT(log_and_exit(), testing::ExitedWithCode(0),
              testing::EndsWith(R"(info delivering bus="bus" type="a\nb" )"
                                "message_id=\"\" bytes=6 queue=\"q\"\n"));
}

TEST_F(ChainTest, TracingAddsTheCallsContextButKeepsAMessagesOwn) {
  Build({"tracing"});
  Batch batch({"plain", "traced"});
  (*batch.messages[1].mutable_headers())["traceparent"].set_string_value("own");
  batch.passage.trace = {kParent, "a=b"};
  Pass(batch);
  EXPECT_EQ(batch.messages[0].headers().at("traceparent").string_value(),
            kParent);
  EXPECT_EQ(batch.messages[0].headers().at("tracestate").string_value(), "a=b");
  EXPECT_EQ(batch.messages[1].headers().at("traceparent").string_value(),
            "own");
  EXPECT_EQ(batch.messages[1].headers_size(), 1);
}

TEST_F(ChainTest, TracingDropsAContextThatIsNotValid) {
  Build({"tracing"});
  const std::string good = kParent;
  for (const auto& [trace, headers] : std::vector<std::pair<TraceContext, int>>{
           {{"", "a=b"}, 0},
           {{"ff" + good.substr(2)}, 0},
           {{good + "-more"}, 0},
           {{"01" + good.substr(2) + "-more"}, 1},
           {{std::string(good).replace(3, 32, 32, '0')}, 0},
           {{std::string(good).replace(36, 16, 16, '0')}, 0},
           {{good, "a=\xff"}, 1},
           {{good, std::string(5000, 'a')}, 1}}) {
    Batch batch({"1"});
    batch.passage.trace = trace;
    Pass(batch);
    EXPECT_EQ(batch.messages[0].headers_size(), headers) << trace.traceparent;
    EXPECT_EQ(batch.code(), absl::StatusCode::kOk);
  }
}

TEST_F(ChainTest, WithoutASchemaOnlyWhatClaimsToBeJsonIsChecked) {
  Build({"validator"});
  struct Case {
    std::string content_type, encoding, body;
    bool passes;
  };
  for (const Case& c : std::vector<Case>{
           {"text/plain", "", "{secret", true},
           {"application/json", "", "[123456789012345678901234567890]", true},
           {"application/json", "gzip", "\x1f\x8b", true},
           {"Application/JSON ; charset=utf-8", "UTF-8", "{secret", false},
           {"application/cloudevents+json", "", "", false},
           {"application/json", "", "\"\xff\"", false},
           {"application/json", "", std::string("{}\0secret", 9), false},
           {"application/json", "", std::string(1 << 20, '['), false}}) {
    Batch batch({c.body});
    batch.messages[0].set_content_type(c.content_type);
    batch.messages[0].set_content_encoding(c.encoding);
    Pass(batch);
    EXPECT_EQ(batch.code(), c.passes ? absl::StatusCode::kOk
                                     : absl::StatusCode::kInvalidArgument);
    EXPECT_THAT(batch.reason(), Not(HasSubstr("secret")));
  }
}

TEST_F(ChainTest, ARefusedMessageFailsAloneAndGoesNoFurther) {
  std::ofstream(folder_ + "/s.json")
      << "\xEF\xBB\xBF{\"type\": \"object\"}\r\n";
  config_.middleware.schemas["order"] = folder_ + "/s.json";
  Build({"validator", "tracing"});
  Batch batch({"[]", "{}", "[]"});
  batch.messages[0].set_type("order");
  batch.messages[1].set_type("order");
  batch.passage.trace.traceparent = kParent;
  Pass(batch);
  EXPECT_THAT(batch.reason(0),
              AllOf(HasSubstr("\"order\""), HasSubstr("\"type\"")));
  EXPECT_EQ(batch.messages[0].headers_size(), 0);
  EXPECT_EQ(batch.messages[1].headers_size(), 1);
  EXPECT_EQ(batch.messages[2].headers_size(), 1);
}

TEST_F(ChainTest, EveryUnreadableSchemaIsNamed) {
  std::ofstream(folder_ + "/broken.json") << "{";
  config_.middleware.schemas = {{"a", folder_ + "/missing.json"},
                                {"b", folder_ + "/broken.json"},
                                {"c", folder_}};
  EXPECT_THAT(std::string(BuildChains(loop_, config_).status().message()),
              AllOf(HasSubstr("missing.json\" cannot be read: No such file"),
                    HasSubstr("broken.json\" is not JSON"),
                    HasSubstr("Is a directory")));
}

}  // namespace
}  // namespace sidehare
