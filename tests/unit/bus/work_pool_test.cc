#include "daemon/bus/work_pool.h"

#include <gtest/gtest.h>

namespace sidehare {
namespace {

TEST(WorkPoolTest, AFreedPlaceGoesToWhoeverHasWaitedLongest) {
  EventLoop loop;
  bool woken = false;
  DeferredTask greedy(loop, [] {});
  DeferredTask patient(loop, [&] { woken = true; });
  WorkPool pool(2);
  ASSERT_EQ(pool.Take(greedy, 2), 2);
  ASSERT_EQ(pool.Take(patient, 1), 0);

  pool.Give(1);

  EXPECT_EQ(pool.Take(greedy, 1), 0);
  EXPECT_TRUE(loop.RunUntil([&] { return woken; }));
  EXPECT_EQ(pool.Take(patient, 1), 1);
}

TEST(WorkPoolTest, OneThatLeavesTheLineBlocksNobody) {
  EventLoop loop;
  DeferredTask first(loop, [] {});
  DeferredTask second(loop, [] {});
  WorkPool pool(1);
  ASSERT_EQ(pool.Take(first, 5), 1);
  pool.Give(1);

  ASSERT_EQ(pool.Take(first, 0), 0);

  EXPECT_EQ(pool.Take(second, 1), 1);
}

}  // namespace
}  // namespace sidehare
