#include "daemon/base/event_loop.h"

#include <gtest/gtest.h>

#include <optional>
#include <string>

namespace sidehare {
namespace {

TEST(TimerTest, OneThatIsStoppedAfterItsTimeHasComeDoesNotRun) {
  EventLoop loop;
  std::string ran;
  Timer first(loop);
  Timer cancelled(loop);
  Timer restarted(loop);
  std::optional<Timer> destroyed(loop);
  const TimePoint past = Now() - std::chrono::seconds(1);
  first.At(past - Duration(1), [&] {
    cancelled.Cancel();
    destroyed.reset();
    restarted.After({}, [&] { ran += "new"; });
  });
  for (Timer* timer : {&cancelled, &restarted, &*destroyed}) {
    timer->At(past, [&] { ran += "old"; });
  }

  ASSERT_TRUE(loop.RunUntil([&] { return !ran.empty(); }));

  EXPECT_EQ(ran, "new");
}

TEST(DeferredTaskTest, RunsOnceHoweverOftenItIsScheduled) {
  EventLoop loop;
  int runs = 0;
  bool drained = false;
  DeferredTask task(loop, [&] { ++runs; });
  task.Schedule();
  task.Schedule();
  loop.Post([&] { drained = true; });

  ASSERT_TRUE(loop.RunUntil([&] { return drained; }));

  EXPECT_EQ(runs, 1);
}

}  // namespace
}  // namespace sidehare
