#include "daemon/bus/flood_gauge.h"

#include <gtest/gtest.h>

namespace sidehare {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

class FloodGaugeTest : public testing::Test {
 protected:
  // A response each millisecond.
  void Deliver(size_t each, int responses) {
    for (int i = 0; i < responses; ++i) gauge_.OnResponse(each, now_ += 1ms);
  }
  Duration wait() const {
    return std::max(gauge_.WaitUntil(now_) - now_, Duration());
  }

  FloodGauge gauge_;
  TimePoint now_ = TimePoint() + 100s;
};

TEST_F(FloodGaugeTest, NothingWaitsAtAModerateRate) {
  for (int i = 0; i < 1000; ++i) {
    Deliver(15, 1);
    ASSERT_EQ(wait(), 0ms);
  }
}

TEST_F(FloodGaugeTest, NothingWaitsInOneBurst) {
  Deliver(100, 5);

  EXPECT_EQ(wait(), 0ms);
}

TEST_F(FloodGaugeTest, InAFloodTheWaitCountsFromTheLastResponse) {
  Deliver(50, 20);
  EXPECT_EQ(wait(), FloodGauge::kLongestGap);

  now_ += FloodGauge::kLongestGap;
  EXPECT_EQ(wait(), 0ms);
}

TEST_F(FloodGaugeTest, ATrickleAfterAFloodDoesNotWait) {
  Deliver(50, 20);
  Deliver(1, 21);

  EXPECT_EQ(wait(), 0ms);
}

TEST_F(FloodGaugeTest, WaitsThatStopTheFlowBecomeRare) {
  int waits = 0;
  for (int i = 0; i < 10000; ++i) {
    Deliver(64, 1);
    if (wait() == 0ms) continue;
    ++waits;
    const TimePoint last_arrival = now_;
    gauge_.OnWaited(last_arrival, now_ += wait());
  }

  EXPECT_GT(waits, 0);
  EXPECT_LT(waits, 20);
}

TEST_F(FloodGaugeTest, WaitsDuringWhichMoreArrivesGoOn) {
  Deliver(50, 20);
  gauge_.OnWaited(now_, now_);

  EXPECT_EQ(wait(), FloodGauge::kLongestGap);
}

}  // namespace
}  // namespace sidehare
