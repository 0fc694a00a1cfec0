#include "daemon/transport/amqp/ack_window.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

namespace sidehare::amqp {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Frame = AckWindow::Frame;

AckWindow WindowOf(uint64_t tags) {
  AckWindow window;
  for (uint64_t tag = 1; tag <= tags; ++tag) window.Add(tag);
  return window;
}

TEST(AckWindowTest, AcksBelowTheLowestOpenTagBecomeOneFrame) {
  AckWindow window = WindowOf(6);
  for (const uint64_t tag : {3, 1, 2, 5}) window.Ack(tag);
  EXPECT_THAT(window.TakeAcks(), ElementsAre(Frame{3, true}, Frame{5, false}));
}

TEST(AckWindowTest, UnknownAndRepeatedTagsNeverReachTheBroker) {
  AckWindow window = WindowOf(1);
  ASSERT_TRUE(window.Reject(1));
  EXPECT_FALSE(window.Ack(1));
  EXPECT_FALSE(window.Ack(2));
  EXPECT_THAT(window.TakeAcks(), IsEmpty());
}

// `broker` is what a broker would still hold, and it refuses any other tag.
TEST(AckWindowTest, InAnyOrderTheBrokerSettlesExactlyWhatWasSettled) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::vector<uint64_t> order(40);
    std::iota(order.begin(), order.end(), 1);
    std::set<uint64_t> open(order.begin(), order.end());
    std::set<uint64_t> broker = open;
    std::shuffle(order.begin() + seed % 40, order.end(), random);
    AckWindow window = WindowOf(order.size());

    for (const uint64_t tag : order) {
      open.erase(tag);
      if (random() % 5 == 0) {
        ASSERT_TRUE(window.Reject(tag));
        ASSERT_EQ(broker.erase(tag), 1) << "seed " << seed;
      } else {
        ASSERT_TRUE(window.Ack(tag));
      }
      if (random() % 4 != 0 && !open.empty()) continue;
      for (const Frame& frame : window.TakeAcks()) {
        ASSERT_EQ(broker.erase(frame.tag), 1) << "seed " << seed;
        if (frame.multiple) {
          broker.erase(broker.begin(), broker.lower_bound(frame.tag));
        }
      }
      ASSERT_EQ(broker, open) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace sidehare::amqp
