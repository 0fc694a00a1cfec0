#ifndef SIDEHARE_DAEMON_BASE_EVENT_LOOP_H_
#define SIDEHARE_DAEMON_BASE_EVENT_LOOP_H_

#include <deque>
#include <memory>
#include <mutex>

#include "daemon/base/callback.h"
#include "daemon/base/time.h"

namespace asio {
class io_context;
}  // namespace asio

namespace sidehare {

// Owns the transports, the bus and every call's state. It works in turns, one
// at a time: an event, then the tasks that this has posted. A turn runs on the
// thread that met its event, since waking another costs more than most turns.
// Nothing that runs on the loop may block.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  // Waits for timers and sockets on the calling thread until Stop(). No turn
  // runs after it has returned.
  void Run();
  // For tests: runs until `condition` holds, and returns false if it does not
  // within `limit`.
  bool RunUntil(absl::AnyInvocable<bool()> condition,
                Duration limit = std::chrono::seconds(10));

  // These three are the only calls that other threads may make. The tasks that
  // the loop posts run in that order, and so do those of any other thread.
  void Post(Task task);
  void Stop();
  // Waits for the current turn to end, and runs `task` as the next one, on the
  // calling thread. From within a turn, or outside Run(), it posts the task.
  void TakeTurn(Task task);

  // For the services of Asio. Sockets and signals take a LoopExecutor.
  asio::io_context& context() { return *context_; }

 private:
  std::unique_lock<std::mutex> AwaitTurn();
  void RunPosted();

  // Whoever waits for `turn_` holds this, so that neither side can starve.
  std::mutex next_in_line_;
  std::mutex turn_;
  // Guarded by `turn_`.
  bool running_ = false;
  std::deque<Task> posted_;

  std::unique_ptr<asio::io_context> context_;
};

// Runs a task later, unless it is cancelled, restarted or destroyed first. The
// task may do any of those to its own timer.
class Timer {
 public:
  explicit Timer(EventLoop& loop);
  ~Timer();

  void At(TimePoint when, Task task);
  void After(Duration delay, Task task) { At(Now() + delay, std::move(task)); }
  void Cancel();

  bool pending() const;
  // Only while pending.
  TimePoint expiry() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Runs one task once, after the work that the loop already has, however often
// it is scheduled before that. This is how writes are batched.
class DeferredTask {
 public:
  DeferredTask(EventLoop& loop, Task task)
      : loop_(loop), task_(std::move(task)) {}

  void Schedule() {
    if (!scheduled_) Post();
  }

 private:
  void Post();

  EventLoop& loop_;
  Task task_;
  bool scheduled_ = false;
  Lifetime lifetime_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BASE_EVENT_LOOP_H_
