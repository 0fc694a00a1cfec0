#include "daemon/wire/properties.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/message_differencer.h>
#include <gtest/gtest.h>

#include <random>
#include <string>

#include "daemon/model/topology.h"
#include "daemon/wire/content.h"
#include "daemon/wire/raw_properties.h"
#include "sidehare/v1/messaging.pb.h"
#include "tests/unit/wire/encoded.h"

namespace sidehare {
namespace {

using encoded::Long;
using encoded::NestedTables;
using encoded::Number;
using encoded::Short;
using encoded::WithHeaders;
using ::testing::HasSubstr;
using ::testing::Not;

v1::Message FromText(const std::string& text) {
  v1::Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

MATCHER_P(Is, text, "") {
  *result_listener << arg.DebugString();
  return google::protobuf::util::MessageDifferencer::Equals(arg,
                                                            FromText(text));
}

v1::Message Decoded(const std::string& properties) {
  v1::Message message;
  EXPECT_EQ(DecodeProperties(properties, message), absl::OkStatus());
  return message;
}

v1::Value DecodedField(const std::string& field) {
  return Decoded(WithHeaders(Short("h") + field)).headers().at("h");
}

std::string Refusal(const v1::Message& message) {
  const absl::Status status = EncodeProperties(message).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
  return std::string(status.message());
}

bool ClientCanParse(const v1::Message& message) {
  v1::ConsumeResponse response;
  *response.add_deliveries()->mutable_message() = message;
  return v1::ConsumeResponse().ParseFromString(response.SerializeAsString());
}

constexpr char kEverything[] = R"pb(
  type: "t"
  content_type: "application/json"
  content_encoding: "gzip"
  message_id: "m"
  correlation_id: "c"
  reply_to: "r"
  transient: true
  priority: 255
  ttl { seconds: 1 nanos: 500000000 }
  timestamp { seconds: 1700000000 }
  app_id: "a"
  user_id: "u"
  headers {
    key: "s"
    value { string_value: "é" }
  }
  headers {
    key: "x"
    value { bytes_value: "\xff" }
  }
  headers {
    key: "t"
    value { bool_value: true }
  }
  headers {
    key: "l"
    value { int_value: -5000000000 }
  }
  headers {
    key: "d"
    value { double_value: 0.1 }
  }
  headers {
    key: "T"
    value { timestamp_value { seconds: 5 } }
  }
  headers {
    key: "D"
    value { decimal_value { scale: 2 unscaled: -314 } }
  }
  headers {
    key: "V"
    value {}
  }
  headers {
    key: "CC"
    value { list_value { values { string_value: "k" } } }
  }
  headers {
    key: "F"
    value {
      table_value {
        fields {
          key: ""
          value { list_value {} }
        }
      }
    }
  }
)pb";

TEST(PropertiesTest, EveryPropertyAndKindSurvivesTheRoundTrip) {
  EXPECT_THAT(Decoded(*EncodeProperties(FromText(kEverything))),
              Is(kEverything));
}

TEST(PropertiesTest, WritesTheBytesThatAmqpSpecifies) {
  EXPECT_EQ(*EncodeProperties(FromText(R"pb(
    content_type: "c"
    message_id: "id"
    headers {
      key: "b"
      value { int32_value: 7 }
    }
    headers {
      key: "a"
      value { int_value: 7 }
    }
  )pb")),
            Number(0xB080, 2) + Short("c") +
                Long(Short("a") + "l" + Number(7, 8) + Short("b") + "I" +
                     Number(7, 4)) +
                Number(2, 1) + Short("id"));
}

TEST(PropertiesTest, TtlIsRoundedUpToMilliseconds) {
  EXPECT_EQ(
      Decoded(*EncodeProperties(FromText("ttl { nanos: 1 }"))).ttl().nanos(),
      1'000'000);
  EXPECT_TRUE(Decoded(*EncodeProperties(FromText("ttl {}"))).has_ttl());
}

TEST(PropertiesTest, RefusesWhatWouldCloseAChannelAndNamesIt) {
  const std::string too_long = '"' + std::string(256, 'z') + '"';
  for (const auto& [text, name] :
       std::vector<std::pair<std::string, std::string>>{
           {"message_id: " + too_long, "message_id"},
           {"reply_to: " + too_long, "reply_to"},
           {"priority: 256", "priority"},
           {"ttl { seconds: -1 }", "ttl"},
           {"ttl { nanos: -1 }", "ttl"},
           {"ttl { seconds: 315360000 nanos: 1 }", "ttl"},
           {"ttl { seconds: 9223372036854775807 }", "ttl"},
           {"timestamp { seconds: -1 }", "timestamp"},
           {"timestamp { seconds: 1700000000000 }", "timestamp"},
           {"headers { key: " + too_long + " value {} }", "255"},
           {"headers { key: 'n' value { double_value: nan } }", "\"n\""},
           {"headers { key: 'CC' value { string_value: 'secret' } }", "CC"},
           {"headers { key: 'BCC' value { list_value { values {} } } }", "BCC"},
       }) {
    EXPECT_THAT(Refusal(FromText(text)), HasSubstr(name)) << text;
    EXPECT_THAT(Refusal(FromText(text)), Not(HasSubstr("secret")));
  }
}

TEST(PropertiesTest, HeadersAndPropertiesTogetherMustFitAFrame) {
  v1::Message message;
  std::string& filler =
      *(*message.mutable_headers())["h"].mutable_bytes_value();
  filler.resize(kMaxArgumentsBytes - 11);
  for (std::string* text :
       {message.mutable_type(), message.mutable_app_id(),
        message.mutable_reply_to(), message.mutable_message_id(),
        message.mutable_content_type(), message.mutable_correlation_id()}) {
    text->assign(255, 'x');
  }
  EXPECT_LE(EncodeProperties(message)->size(), kMaxPropertiesBytes);
  filler.resize(kMaxPropertiesBytes);
  EXPECT_THAT(Refusal(message), HasSubstr("frame"));
}

TEST(PropertiesTest, OnlyDeliveryModeTwoIsPersistent) {
  EXPECT_TRUE(Decoded(Number(0, 2)).transient());
  EXPECT_TRUE(Decoded(Number(0x1000, 2) + Number(0, 1)).transient());
  EXPECT_FALSE(Decoded(Number(0x1000, 2) + Number(2, 1)).transient());
}

TEST(PropertiesTest, AnExpirationThatIsNoTtlIsLeftOut) {
  for (const char* text : {"soon", "", "-1", "1.5", "99999999999999999999"}) {
    EXPECT_FALSE(Decoded(Number(0x0100, 2) + Short(text)).has_ttl()) << text;
  }
}

TEST(PropertiesTest, ATimestampInSmallerUnitsArrivesAsTheTimeMeant) {
  for (const uint64_t count :
       {1700000000'250ULL, 1700000000'250'000ULL, 1700000000'250'000'000ULL}) {
    EXPECT_THAT(Decoded(Number(0x0040, 2) + Number(count, 8)),
                Is("transient: true timestamp { seconds: 1700000000 "
                   "nanos: 250000000 }"));
  }
  EXPECT_EQ(DecodedField("T" + Number(1700000000250, 8)).int_value(),
            1700000000250);
}

TEST(PropertiesTest, EveryIntegerWidthArrivesWithItsSign) {
  for (const auto& [letter, width, expected] :
       std::vector<std::tuple<std::string, int, int64_t>>{{"b", 1, -1},
                                                          {"B", 1, 255},
                                                          {"s", 2, -1},
                                                          {"u", 2, 65535},
                                                          {"I", 4, -1},
                                                          {"i", 4, 4294967295},
                                                          {"l", 8, -1},
                                                          {"L", 8, -1}}) {
    const std::string field = letter + std::string(width, '\xff');
    EXPECT_EQ(DecodedField(field).int_value(), expected) << letter;
    EXPECT_EQ(
        RawProperties::Parse(WithHeaders(Short("h") + field))->FindInt("h"),
        expected);
  }
}

TEST(PropertiesTest, FloatsThatAreNotFiniteArriveAsText) {
  EXPECT_EQ(DecodedField("f" + Number(0x7FC00000, 4)).string_value(), "NaN");
  EXPECT_EQ(DecodedField("d" + Number(0xFFF0ULL << 48, 8)).string_value(),
            "-Infinity");
  EXPECT_EQ(DecodedField("f" + Number(0x3FC00000, 4)).double_value(), 1.5);
}

TEST(PropertiesTest, BadUtf8NeverReachesAStringField) {
  EXPECT_EQ(Decoded(Number(0x0080, 2) + Short("a\xff")).message_id(),
            "a\uFFFD");
  EXPECT_EQ(DecodedField("S" + Long("\xed\xa0\x80")).bytes_value(),
            "\xed\xa0\x80");
}

TEST(PropertiesTest, NamesThatCollideAfterRepairKeepAllTheirValues) {
  const v1::Message message = Decoded(
      WithHeaders(Short("\xfe") + "B\x01" + Short("\xff") + "B\x02" +
                  Short("\uFFFD") + "B\x03" + Short("\uFFFD") + "B\x04"));
  ASSERT_EQ(message.headers_size(), 3);
  EXPECT_EQ(message.headers().at("\uFFFD").int_value(), 3);
  EXPECT_EQ(message.headers().at("\uFFFD~1").int_value(), 1);
  EXPECT_EQ(message.headers().at("\uFFFD~2").int_value(), 2);
}

TEST(PropertiesTest, TheDeepestHeadersReachAClientAndCanBeSentAgain) {
  const v1::Message message =
      Decoded(WithHeaders(Short("h") + NestedTables(16)));
  EXPECT_TRUE(ClientCanParse(message));
  EXPECT_EQ(EncodeProperties(message).status(), absl::OkStatus());
}

TEST(PropertiesTest, BadHeadersFailAloneAndLeaveTheOtherProperties) {
  for (const std::string& field :
       {NestedTables(17), NestedTables(200'000), std::string("?"),
        "S" + Number(0xFFFFFFFF, 4),
        // A list whose entry runs past its end.
        "A" + Number(1, 4) + NestedTables(200'000)}) {
    v1::Message message;
    EXPECT_EQ(DecodeProperties(WithHeaders(Short("h") + field), message).code(),
              absl::StatusCode::kInvalidArgument);
    EXPECT_THAT(message, Is("message_id: 'id' transient: true"));
  }
}

TEST(PropertiesTest, DamagedBytesNeverBreakAClient) {
  const std::string whole = *EncodeProperties(FromText(kEverything));
  for (size_t size = 0; size < whole.size(); ++size) {
    v1::Message message;
    EXPECT_FALSE(DecodeProperties(whole.substr(0, size), message).ok());
  }
  std::seed_seq seed = {1};
  std::mt19937 random(seed);
  for (int round = 0; round < 5000; ++round) {
    std::string damaged = whole;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    v1::Message message;
    DecodeProperties(damaged, message).IgnoreError();
    ASSERT_TRUE(ClientCanParse(message));
  }
}

}  // namespace
}  // namespace sidehare
