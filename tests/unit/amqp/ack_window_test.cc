#include "daemon/transport/amqp/ack_window.h"

#include <gmock/gmock.h>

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
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    AckWindow window;
    std::set<uint64_t> open;
    std::set<uint64_t> broker;
    uint64_t last = 0;

    for (int step = 0; step < 200; ++step) {
      if (random() % 3 == 0) {
        window.Add(++last);
        open.insert(last);
        broker.insert(last);
      }
      // The oldest, or else any tag: open, settled or never delivered.
      const uint64_t tag = !open.empty() && random() % 8 < seed % 4
                               ? *open.begin()
                               : random() % (last + 2);
      const bool reject = random() % 5 == 0;
      const bool was_open = open.erase(tag) != 0;
      ASSERT_EQ(reject ? window.Reject(tag) : window.Ack(tag), was_open);
      if (reject && was_open) broker.erase(tag);
      if (random() % 8 != 0) continue;

      for (const Frame& frame : window.TakeAcks()) {
        ASSERT_EQ(broker.erase(frame.tag), 1);
        if (frame.multiple) {
          broker.erase(broker.begin(), broker.lower_bound(frame.tag));
        } else {
          // Only an older tag that is open excuses a frame of its own.
          ASSERT_TRUE(!open.empty() && *open.begin() < frame.tag);
        }
      }
      ASSERT_EQ(broker, open);
    }
  }
}

}  // namespace
}  // namespace sidehare::amqp
