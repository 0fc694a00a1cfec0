#include "daemon/model/helper_queues.h"
#include "tests/unit/memory/fixture.h"

namespace sidehare {
namespace {

class LimitsTest : public MemoryTest {
 protected:
  // Queue "q", which dead-letters to queue "dead".
  void OpenWith(const std::string& settings) {
    Open("queues { name: 'dead' } queues { name: 'q' " + settings +
         DeadLetterTo("dead") + "}");
  }

  static std::string DeadLetterTo(const std::string& queue) {
    return Argument("x-dead-letter-exchange", "") +
           Argument("x-dead-letter-routing-key", queue);
  }

  static Arguments NewestDeath(const Reader& reader, size_t index) {
    return reader.PropertiesOf(index)
        .FindValue("x-death")
        .value()
        .list_value()
        .values(0)
        .table_value()
        .fields();
  }

  void DeclareHelper(const v1::Queue& queue) {
    ASSERT_EQ(Declare("queues {" + queue.ShortDebugString() + "}"), Code::kOk);
  }
};

TEST_F(LimitsTest, AnExpiredMessageIsDeadLetteredWithoutItsTtl) {
  OpenWith(Argument("x-message-ttl", 3'600'000));
  Publish("", "q", "1", "ttl { nanos: 5000000 }");
  const Reader& dead = Subscribe("dead");
  ASSERT_TRUE(AwaitDeliveries(dead, 1));
  EXPECT_EQ(dead.deliveries[0].routing_key, "dead");
  EXPECT_EQ(dead.PropertiesOf(0).expiration, std::nullopt);
  EXPECT_EQ(dead.PropertiesOf(0).FindString("x-first-death-queue"), "q");
  Arguments death = NewestDeath(dead, 0);
  EXPECT_EQ(death["reason"].string_value(), "expired");
  EXPECT_EQ(death["original-expiration"].string_value(), "5");
  EXPECT_EQ(death["routing-keys"].list_value().values(0).string_value(), "q");
}

TEST_F(LimitsTest, ATtlOfZeroReachesOnlyAConsumerThatIsWaiting) {
  OpenWith(Argument("x-message-ttl", 0));
  const Reader& reader = Subscribe("q", {.prefetch = 1});
  Fill("q", {"1", "2"});
  RunReady();
  EXPECT_EQ(reader.Bodies(), Strings({"1"}));
  EXPECT_EQ(Drain("dead"), Strings({"2"}));
}

TEST_F(LimitsTest, ALoopWithARejectionCountsItsRounds) {
  Open("queues { name: 'q'" + DeadLetterTo("wait") + "} queues { name: 'wait'" +
       Argument("x-message-ttl", 1) + DeadLetterTo("q") + "}");
  Reader& reader = Subscribe("q");
  Fill("q", {"1"});
  for (size_t round = 0; round < 2; ++round) {
    ASSERT_TRUE(AwaitDeliveries(reader, round + 1));
    reader.Settle(round, Settlement::kDiscard);
  }
  ASSERT_TRUE(AwaitDeliveries(reader, 3));
  EXPECT_EQ(NewestDeath(reader, 2)["count"].int_value(), 2);
}

TEST_F(LimitsTest, ALoopWithoutARejectionEnds) {
  const std::string ttl = Argument("x-message-ttl", 0);
  Open("queues { name: 'a'" + ttl + DeadLetterTo("b") + "} queues { name: 'b'" +
           ttl + DeadLetterTo("a") + "}",
       /*max_stored_bytes=*/1000);
  Fill("a", {"1"});
  EXPECT_EQ(Publish("", "a", "2"), Code::kResourceExhausted);
  EXPECT_TRUE(
      loop_.RunUntil([&] { return Publish("", "a", "2") == Code::kOk; }));
}

TEST_F(LimitsTest, AQuorumQueueCountsReturnsUpToItsLimit) {
  OpenWith("type: 'quorum'" + Argument("x-delivery-limit", 2));
  Reader& reader = Subscribe("q");
  reader.on_delivery = [&] {
    reader.Settle(reader.deliveries.size() - 1, Settlement::kRequeue);
  };
  Fill("q", {"1"});
  const Reader& dead = Subscribe("dead");
  ASSERT_EQ(reader.deliveries.size(), 3);
  EXPECT_EQ(reader.PropertiesOf(0).FindInt("x-delivery-count"), std::nullopt);
  EXPECT_EQ(reader.PropertiesOf(2).FindInt("x-delivery-count"), 2);
  EXPECT_EQ(NewestDeath(dead, 0)["reason"].string_value(), "delivery_limit");
}

TEST_F(LimitsTest, AFullQueueDropsItsHeadButNotWhatAConsumerHasRoomFor) {
  OpenWith(Argument("x-max-length", 1));
  const Reader& reader = Subscribe("q", {.prefetch = 2});
  Fill("q", {"1", "2", "3", "4"});
  RunReady();
  EXPECT_EQ(reader.Bodies(), Strings({"1", "2"}));
  EXPECT_EQ(Drain("dead"), Strings({"3"}));
}

TEST_F(LimitsTest, AFullQueueCanRefuseAndCanDeadLetterWhatItRefuses) {
  for (const std::string mode : {"reject-publish", "reject-publish-dlx"}) {
    OpenWith(Argument("x-max-length-bytes", 3) + Argument("x-overflow", mode));
    Fill("q", {"12", "3"});
    EXPECT_EQ(Publish("", "q", "4"), Code::kResourceExhausted);
    RunReady();
    EXPECT_EQ(Count("dead"), mode == "reject-publish" ? 0 : 1);
    transport_->PurgeQueue("q", [](auto purged) { EXPECT_EQ(*purged, 2); });
    EXPECT_EQ(Publish("", "q", "456"), Code::kOk);
  }
}

TEST_F(LimitsTest, PrioritiesAboveTheMaximumAreEqual) {
  OpenWith(Argument("x-max-priority", 5));
  Fill("q", {"none"});
  Publish("", "q", "five", "priority: 5");
  Publish("", "q", "nine", "priority: 9");
  EXPECT_EQ(Drain("q"), Strings({"five", "nine", "none"}));
}

TEST_F(LimitsTest, AQueueExpiresOnlyWhileUnused) {
  const std::string expiring = Argument("x-expires", 1) + "}";
  Reader& reader = Subscribe("used", {}, "queues { name: 'used'" + expiring);
  Declare("queues { name: 'idle'" + expiring);
  EXPECT_TRUE(loop_.RunUntil([&] { return Count("idle") == -1; }));
  EXPECT_EQ(Count("used"), 0);
  reader.subscription.reset();
  EXPECT_TRUE(loop_.RunUntil([&] { return Count("used") == -1; }));
}

TEST_F(LimitsTest, AWaitQueueIsNeverEarlyAndKeepsWhatHasNowhereToGo) {
  DeclareHelper(WaitQueue("ns", 50));
  const TimePoint start = Now();
  Fill("ns.wait.50", {"1"});
  ASSERT_TRUE(loop_.RunUntil([&] { return Count("ns.wait.50") == 0; }));
  EXPECT_GE(Now() - start, std::chrono::milliseconds(50));
  RunReady();
  DeclareHelper(DueQueue("ns"));
  EXPECT_TRUE(AwaitDeliveries(Subscribe("ns.due"), 1));
}

TEST_F(LimitsTest, AStoreFullOfDelayedMessagesStillDrains) {
  Open("", /*max_stored_bytes=*/300'000);
  DeclareHelper(WaitQueue("ns", 50));
  DeclareHelper(DueQueue("ns"));
  size_t stored = 0;
  while (Publish("", "ns.wait.50", std::to_string(stored)) == Code::kOk) {
    ++stored;
  }
  ASSERT_GT(stored, 300);
  Reader& relay = Subscribe("ns.due", {.prefetch = 1});
  relay.on_delivery = [&] {
    // A publisher takes whatever room the moves leave.
    while (Publish("", "other", "newcomer") == Code::kOk) continue;
    Fill("q", {relay.deliveries.back().content.body});
    relay.Settle(relay.deliveries.size() - 1);
  };
  ASSERT_TRUE(AwaitDeliveries(relay, stored));
  EXPECT_EQ(Drain("q").size(), stored);
  EXPECT_EQ(Publish("", "other", "newcomer"), Code::kOk);
}

}  // namespace
}  // namespace sidehare
