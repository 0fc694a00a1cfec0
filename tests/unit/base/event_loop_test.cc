#include "daemon/base/event_loop.h"

#include <gtest/gtest.h>

#include <future>
#include <optional>
#include <string>
#include <thread>

namespace sidehare {
namespace {

// Runs a loop on a thread of its own, from construction to destruction.
class Running {
 public:
  explicit Running(EventLoop& loop) : loop_(loop) {
    loop.Post([this] { started_.set_value(); });
    thread_ = std::jthread([&loop] { loop.Run(); });
    started_.get_future().wait();
  }
  ~Running() { loop_.Stop(); }

 private:
  EventLoop& loop_;
  std::promise<void> started_;
  std::jthread thread_;
};

TEST(EventLoopTest, ATurnAndWhatItPostsRunOnTheThreadThatTakesIt) {
  EventLoop loop;
  const Running running(loop);
  std::string ran;
  std::thread::id posted_on;

  loop.TakeTurn([&] {
    loop.Post([&] {
      ran += "posted ";
      posted_on = std::this_thread::get_id();
    });
    loop.TakeTurn([&] { ran += "nested"; });
    ran += "first ";
  });

  EXPECT_EQ(ran, "first posted nested");
  EXPECT_EQ(posted_on, std::this_thread::get_id());
}

TEST(EventLoopTest, TurnsAndTimersNeverOverlapOrStarveEachOther) {
  EventLoop loop;
  Timer timer(loop);
  bool inside = false;
  int overlaps = 0;
  int ticks = 0;
  const auto visit = [&] {
    overlaps += std::exchange(inside, true) ? 1 : 0;
    std::this_thread::yield();
    inside = false;
  };
  Task tick = [&] {
    visit();
    ++ticks;
    timer.After({}, [&] { tick(); });
  };
  Task spin = [&] { loop.Post([&] { spin(); }); };
  {
    const Running running(loop);
    loop.TakeTurn([&] {
      tick();
      spin();
    });
    bool enough = false;
    for (int turns = 0; turns < 200 || !enough; ++turns) {
      loop.TakeTurn([&] {
        visit();
        enough = ticks >= 200;
      });
    }
  }

  EXPECT_EQ(overlaps, 0);
}

TEST(EventLoopTest, ATurnWaitsWhileTheLoopDoesNotRun) {
  EventLoop loop;
  int runs = 0;
  loop.TakeTurn([&] { ++runs; });
  EXPECT_EQ(runs, 0);

  loop.Post([&] { loop.Stop(); });
  loop.Run();
  loop.TakeTurn([&] { ++runs; });

  EXPECT_EQ(runs, 1);
}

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
