#include "tests/unit/memory/fixture.h"

namespace sidehare {
namespace {

using ConsumingTest = MemoryTest;
using ::testing::Contains;
using ::testing::Each;

SubscribeOptions With(const std::string& argument, uint32_t prefetch = 100) {
  return {.prefetch = prefetch,
          .arguments = TopologyOf("queues { name: 'q'" + argument + "}")
                           .queues(0)
                           .arguments()};
}

TEST_F(ConsumingTest, ConsumersTakeTurnsWithinTheirPrefetch) {
  Reader& a = Subscribe("q", {.prefetch = 2});
  Reader& b = Subscribe("q", {.prefetch = 2});
  Fill("q", {"1", "2", "3", "4", "5", "6"});
  EXPECT_TRUE(a.deliveries.empty());
  RunReady();
  b.Settle(0);
  b.Settle(0);
  RunReady();
  EXPECT_EQ(a.Bodies(), Strings({"1", "3"}));
  EXPECT_EQ(b.Bodies(), Strings({"2", "4", "5"}));
}

TEST_F(ConsumingTest, ALowerPriorityGetsOnlyTheOverflow) {
  const Reader& low = Subscribe("q");
  const Reader& high = Subscribe("q", With(Argument("x-priority", 5), 2));
  Fill("q", {"1", "2", "3"});
  RunReady();
  EXPECT_EQ(high.Bodies(), Strings({"1", "2"}));
  EXPECT_EQ(low.Bodies(), Strings({"3"}));
  EXPECT_THAT(Subscribe("q", With(Argument("x-other", 5))).interruptions,
              Contains(Code::kInvalidArgument));
}

TEST_F(ConsumingTest, TheNextConsumerIsActiveOnlyOnceTheFirstHasGone) {
  Open("queues { name: 'q'" + Argument("x-single-active-consumer", "true") +
       "}");
  Reader& first = Subscribe("q", {.prefetch = 1});
  const Reader& second = Subscribe("q");
  Fill("q", {"1", "2"});
  RunReady();
  EXPECT_TRUE(second.deliveries.empty());
  first.subscription.reset();
  RunReady();
  EXPECT_EQ(second.Bodies(), Strings({"1", "2"}));
}

TEST_F(ConsumingTest, AnExclusiveConsumerKeepsOthersWaiting) {
  Reader& owner = Subscribe("q", {.exclusive = true});
  const Reader& other = Subscribe("q");
  EXPECT_THAT(other.interruptions, Contains(Code::kFailedPrecondition));
  owner.subscription->Cancel();
  RunReady();
  EXPECT_EQ(other.starts, 1);
  EXPECT_EQ(Subscribe("q", {.exclusive = true}).starts, 0);
}

TEST_F(ConsumingTest, ReturnedMessagesKeepTheirPlaceAndAreMarked) {
  Fill("q", {"1", "2", "3", "4"});
  Reader& first = Subscribe("q", {.prefetch = 3});
  first.Settle(2, Settlement::kRequeue);
  first.Settle(1);
  first.subscription.reset();
  const Reader& second = Subscribe("q");
  ASSERT_EQ(second.Bodies(), Strings({"1", "3", "4"}));
  EXPECT_TRUE(second.deliveries[1].redelivered);
  EXPECT_FALSE(second.deliveries[2].redelivered);
  EXPECT_EQ(second.PropertiesOf(0).Find("x-delivery-count"), nullptr);
}

TEST_F(ConsumingTest, CancellingEndsDeliveriesButNotSettling) {
  Reader& reader = Subscribe("q");
  reader.on_delivery = [&] { reader.subscription->Cancel(); };
  Fill("q", {"1", "2"});
  RunReady();
  reader.Settle(0);
  reader.subscription.reset();
  const Reader& next = Subscribe("q");
  ASSERT_EQ(next.Bodies(), Strings({"2"}));
  EXPECT_FALSE(next.deliveries[0].redelivered);
}

TEST_F(ConsumingTest, NoAckIgnoresThePrefetch) {
  Fill("q", Strings(1000, "m"));
  EXPECT_EQ(Subscribe("q", {.prefetch = 1, .no_ack = true}).deliveries.size(),
            1000);
}

TEST_F(ConsumingTest, ASpentBudgetAllowsEachSubscriptionOneMessage) {
  ByteBudget::Lease all = unsettled_.Take(unsettled_.limit());
  Fill("q", {"1", "2", "3"});
  const Reader& reader = Subscribe("q");
  EXPECT_EQ(reader.Bodies(), Strings({"1"}));
  all = {};
  EXPECT_TRUE(AwaitDeliveries(reader, 3));
  readers_.clear();
  EXPECT_EQ(unsettled_.used(), 0);
}

TEST_F(ConsumingTest, ASubscriberOutlastsItsQueue) {
  Open("queues { name: 'other' }");
  Declare("queues { name: 'q' }");
  Reader& reader = Subscribe("q");
  reader.on_delivery = [&] { EXPECT_TRUE(DeleteQueue("q", true).ok()); };
  Fill("q", {"1", "2"});
  RunReady();
  EXPECT_EQ(reader.interruptions.at(0), Code::kUnavailable);
  EXPECT_EQ(reader.interruptions.at(1), Code::kNotFound);
  reader.on_delivery = nullptr;
  Declare("queues { name: 'q' }");
  Fill("q", {"3"});
  RunReady();
  reader.Settle(0, Settlement::kRequeue);
  RunReady();
  EXPECT_EQ(reader.Bodies(), Strings({"1", "3"}));
  EXPECT_GT(reader.deliveries[1].tag, reader.deliveries[0].tag);
}

TEST_F(ConsumingTest, TheFilesAutoDeleteQueueReturnsWithItsNextConsumer) {
  Open(
      "exchanges { name: 'e' auto_delete: true }"
      "queues { name: 'q' auto_delete: true bindings { exchange: 'e' } }");
  Subscribe("q").subscription.reset();
  EXPECT_EQ(Count("q"), -1);
  EXPECT_EQ(Publish("e", "", "1"), Code::kNotFound);
  const Reader& reader = Subscribe("q");
  EXPECT_EQ(Publish("e", "", "2"), Code::kOk);
  EXPECT_TRUE(AwaitDeliveries(reader, 1));
}

TEST_F(ConsumingTest, CheckingForAQueueDoesNotUndoDeclaringIt) {
  const std::string declared = "queues { name: 'q' auto_delete: true }";
  for (const bool in_file : {false, true}) {
    Open(in_file ? declared : "queues { name: 'other' }");
    if (!in_file) Declare(declared, /*keep=*/true);
    Declare("queues { name: 'q' auto_setup: false }", /*keep=*/true);
    EXPECT_TRUE(transport_->FindQueue("q")->auto_delete());
    Subscribe("q").subscription.reset();
    EXPECT_EQ(Subscribe("q").starts, 1);
  }
}

TEST_F(ConsumingTest, AnExclusiveQueueGoesWithTheLastThatKeepsIt) {
  const std::string topology = "queues { name: 'q' exclusive: true }";
  Reader& first = Subscribe("q", {}, topology);
  Reader& second = Subscribe("q", {}, topology);
  first.subscription.reset();
  EXPECT_EQ(Count("q"), 0);
  second.subscription.reset();
  EXPECT_EQ(Count("q"), -1);
  EXPECT_EQ(transport_->FindQueue("q"), nullptr);

  Declare("queues { name: 'q' }");
  Subscribe("q", {}, topology).subscription.reset();
  EXPECT_EQ(Count("q"), 0) << "a refused plan deleted someone else's queue";
}

TEST_F(ConsumingTest, ARefusedPlanMakesItUnreadyUnlessInTheBackground) {
  const std::string plan = "queues { name: 'q' bindings { exchange: 'late' } }";
  Subscribe("q", {.background = true}, plan);
  EXPECT_EQ(Describe().state(), v1::TRANSPORT_STATE_READY);
  const Reader& reader = Subscribe("q", {}, plan);
  EXPECT_THAT(reader.interruptions, Each(Code::kNotFound));
  EXPECT_EQ(Describe().state(), v1::TRANSPORT_STATE_DECLARING);
  Declare("exchanges { name: 'late' }");
  RunReady();
  EXPECT_EQ(reader.starts, 1);
  EXPECT_EQ(Describe().state(), v1::TRANSPORT_STATE_READY);
}

TEST_F(ConsumingTest, RedeclareAddsBindingsAndAlwaysAnswers) {
  Reader& reader = Subscribe("q", {}, "queues { name: 'q' }");
  reader.plan.topology =
      TopologyOf("queues { name: 'q' bindings { exchange: 'amq.fanout' } }");
  std::vector<Code> codes;
  const auto note = [&](const absl::Status& s) { codes.push_back(s.code()); };
  reader.subscription->Redeclare(note);
  RunReady();
  EXPECT_EQ(Publish("amq.fanout", "", "1"), Code::kOk);
  reader.subscription->Redeclare(note);
  reader.subscription.reset();
  EXPECT_THAT(codes, testing::ElementsAre(Code::kOk, Code::kUnavailable));
}

TEST_F(ConsumingTest, EachStreamConsumerStartsWhereItAsks) {
  Open("queues { name: 's' type: 'stream' }");
  Fill("s", {"0", "1", "2"});
  const auto from = [&](const auto& offset) -> Reader& {
    return Subscribe("s", With(Argument("x-stream-offset", offset)));
  };
  EXPECT_EQ(from("first").Bodies(), Strings({"0", "1", "2"}));
  EXPECT_EQ(from("1h").deliveries.size(), 3);
  EXPECT_EQ(from("last").Bodies(), Strings({"2"}));
  EXPECT_EQ(from(1).Bodies(), Strings({"1", "2"}));
  EXPECT_THAT(from("soon").interruptions, Contains(Code::kInvalidArgument));
  const Reader& newest = Subscribe("s");
  Fill("s", {"3"});
  RunReady();
  EXPECT_TRUE(newest.subscription->reads_stream());
  EXPECT_EQ(newest.Bodies(), Strings({"3"}));
  EXPECT_EQ(newest.PropertiesOf(0).FindInt("x-stream-offset"), 3);
}

TEST_F(ConsumingTest, AStreamDropsItsOldestPastItsSize) {
  Open("queues { name: 's' type: 'stream'" +
       Argument("x-max-length-bytes", 2500) + "}");
  Fill("s", Strings(5, std::string(1000, 'm')));
  const Reader& reader = Subscribe("s", With(Argument("x-stream-offset", 0)));
  EXPECT_EQ(reader.deliveries.size(), 2);
  EXPECT_EQ(reader.PropertiesOf(0).FindInt("x-stream-offset"), 3);
}

TEST_F(ConsumingTest, NothingIsTakenOnceItIsClosed) {
  const Reader& reader = Subscribe("q");
  bool closed = false;
  transport_->Close([&] { closed = true; });
  RunReady();
  EXPECT_TRUE(closed);
  EXPECT_THAT(reader.interruptions, Contains(Code::kUnavailable));
  EXPECT_EQ(Publish("", "q", "1"), Code::kUnavailable);
}

}  // namespace
}  // namespace sidehare
