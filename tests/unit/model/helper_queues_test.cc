#include "daemon/model/helper_queues.h"

#include <google/protobuf/util/message_differencer.h>
#include <gtest/gtest.h>

#include "daemon/base/text.h"
#include "daemon/model/topology.h"

namespace sidehare {
namespace {

TEST(HelperQueuesTest, WaitQueueDeadLettersAtLeastOnceToTheDueQueue) {
  const v1::Queue queue = WaitQueue("ns", 250);
  EXPECT_EQ(queue.name(), "ns.wait.250");
  EXPECT_EQ(queue.type(), "quorum");
  const Arguments& arguments = queue.arguments();
  EXPECT_EQ(arguments.size(), 5);
  EXPECT_EQ(arguments.at("x-message-ttl").int_value(), 250);
  EXPECT_TRUE(arguments.at("x-dead-letter-exchange").has_string_value());
  EXPECT_EQ(arguments.at("x-dead-letter-routing-key").string_value(), "ns.due");
  EXPECT_EQ(arguments.at("x-dead-letter-strategy").string_value(),
            "at-least-once");
  EXPECT_EQ(arguments.at("x-overflow").string_value(), "reject-publish");
  EXPECT_TRUE(ValidateQueue(queue).ok());
}

TEST(HelperQueuesTest, NameAloneGivesTheDefinition) {
  for (const v1::Queue& queue :
       {WaitQueue("ns", 50), WaitQueue("ns", kWaitLevelsMs.back()),
        DueQueue("ns"), ParkedQueue("ns.wait.50")}) {
    EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(
        HelperQueue("ns", queue.name()), queue))
        << queue.name();
    EXPECT_TRUE(IsDaemonsOwn(queue.name()));
  }
  EXPECT_FALSE(IsDaemonsOwn("orders"));
}

TEST(HelperQueuesTest, DueAndParkedQueuesNeverDropAMessage) {
  EXPECT_EQ(ParkedQueue("orders").name(), "orders.parked");
  for (const v1::Queue& queue : {DueQueue("ns"), ParkedQueue("orders")}) {
    EXPECT_EQ(queue.type(), "quorum");
    EXPECT_TRUE(queue.durable() && queue.auto_setup());
    EXPECT_EQ(queue.arguments().at("x-delivery-limit").int_value(), 2147483647);
  }
}

TEST(HelperQueuesTest, LongOwnersGetDistinctStableParkedQueues) {
  const std::string fits(248, 'q');
  EXPECT_EQ(ParkedQueue(fits).name(), fits + ".parked");
  EXPECT_EQ(ParkedQueue(fits + "a").name(),
            std::string(231, 'q') + ".4eacd57fecf52594.parked");
  EXPECT_NE(ParkedQueue(fits + "a").name(), ParkedQueue(fits + "b").name());
}

TEST(HelperQueuesTest, CutNameIsStillUtf8) {
  std::string owner;
  for (int i = 0; i < 127; ++i) owner += "é";
  const std::string name = ParkedQueue(owner).name();
  EXPECT_TRUE(IsUtf8(name));
  EXPECT_LE(name.size(), 255);
}

}  // namespace
}  // namespace sidehare
