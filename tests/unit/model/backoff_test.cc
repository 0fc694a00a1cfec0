#include "daemon/model/backoff.h"

#include <gtest/gtest.h>

namespace sidehare {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

TEST(BackoffTest, GrowsUpToItsLimitAndStaysThere) {
  const Backoff backoff;
  EXPECT_EQ(backoff.After(1), seconds(1));
  EXPECT_EQ(backoff.After(2), seconds(2));
  EXPECT_EQ(backoff.After(4), seconds(8));
  EXPECT_EQ(backoff.After(5), seconds(10));
  EXPECT_EQ(backoff.After(UINT32_MAX), seconds(10));
}

TEST(BackoffTest, TakesAFractionalMultiplier) {
  EXPECT_EQ(Backoff{.multiplier = 1.5}.After(3), milliseconds(2250));
}

TEST(BackoffTest, NoDelayStaysNoDelay) {
  EXPECT_EQ(Backoff{.delay = {}}.After(UINT32_MAX), Duration::zero());
}

}  // namespace
}  // namespace sidehare
