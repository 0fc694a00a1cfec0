#include "daemon/bus/stamp.h"

#include <gmock/gmock.h>

#include "daemon/wire/raw_properties.h"

namespace sidehare {
namespace {

Stamp RetryStamp() {
  return {.exchange = "orders",
          .routing_key = "created",
          .target_key = "q",
          .queue = "q",
          .attempt = 2,
          .reason = "why",
          .due = 1000};
}

RawProperties Awkward() {
  RawProperties raw = {.delivery_mode = 1,
                       .priority = 9,
                       .expiration = "5",
                       .message_id = "\xFF",
                       .user_id = "ann"};
  raw.headers.push_back({"short", std::string("s\0\7", 3)});
  raw.SetString("CC", "other");
  raw.SetString("x-death", "earlier");
  return raw;
}

RawProperties Opened(const Content& content) {
  return RawProperties::Parse(content.properties).value();
}

TEST(StampTest, AStoredCopyCannotExpireBeRefusedOrStray) {
  const RawProperties stored =
      Opened(StoredCopy({Awkward().Serialize(), "x"}, RetryStamp()));
  EXPECT_EQ(stored.delivery_mode, 2);
  EXPECT_FALSE(stored.expiration || stored.user_id || stored.priority);
  EXPECT_FALSE(stored.Find("CC") || stored.Find("x-death"));
}

TEST(StampTest, TheOriginalComesBackByteForByteFromEitherCopy) {
  const Content original = {Awkward().Serialize(), "x"};
  for (Content copy : {StoredCopy(original, RetryStamp()),
                       ReleasedCopy(original, RetryStamp(), false)}) {
    const Stamp stamp = RemoveStamp(copy).value().value_or(Stamp{});
    EXPECT_EQ(copy.properties, original.properties);
    EXPECT_EQ(stamp.attempt, 2);
    EXPECT_EQ(stamp.exchange, "orders");
  }
}

TEST(StampTest, AWaitQueuesHistoryIsDropped) {
  const Content original = {RawProperties().Serialize(), "x"};
  RawProperties waited = Opened(StoredCopy(original, RetryStamp()));
  waited.SetString("x-death", "expired");
  waited.SetInt("x-delivery-count", 3);
  Content copy = {waited.Serialize(), "x"};
  ASSERT_TRUE(RemoveStamp(copy).ok());
  EXPECT_EQ(copy.properties, original.properties);
}

TEST(StampTest, UnreadableAndOversizedPropertiesTravelInTheBody) {
  RawProperties huge;
  huge.SetString("h", std::string(2 * kMaxFrameBytes, 'h'));
  for (const std::string& properties :
       {huge.Serialize(), std::string("\x20\0\0\0", 4)}) {
    Content copy = StoredCopy({properties, "x"}, RetryStamp());
    EXPECT_LE(copy.properties.size(), kMaxPropertiesBytes);
    EXPECT_EQ(RemoveStamp(copy).value().value_or(Stamp{}).reason, "why");
    EXPECT_EQ(copy.properties, properties);
    EXPECT_EQ(copy.body, "x");
  }
}

TEST(StampTest, TheReasonGivesWayBeforeTheMessageIsWrapped) {
  RawProperties large;
  large.SetString("h", std::string(kMaxPropertiesBytes - 1000, 'h'));
  Stamp stamp = RetryStamp();
  stamp.reason.assign(4000, 'r');
  const Content copy = StoredCopy({large.Serialize(), "x"}, stamp);
  EXPECT_EQ(copy.body, "x");
  EXPECT_EQ(copy.properties.size(), kMaxPropertiesBytes);
}

TEST(StampTest, AMessagesOwnHeadersCannotPassForTheStamp) {
  RawProperties forged;
  forged.SetString("sidehare-target-exchange", "elsewhere");
  forged.SetString("sidehare-user-id", "root");
  forged.SetInt("sidehare-wrapped", 1);
  Content copy = StoredCopy({forged.Serialize(), "body"}, RetryStamp());
  EXPECT_EQ(RemoveStamp(copy).value().value_or(Stamp{}).target_exchange, "");
  EXPECT_EQ(copy.body, "body");
  EXPECT_FALSE(Opened(copy).user_id);
}

}  // namespace
}  // namespace sidehare
