#ifndef SIDEHARE_DAEMON_BASE_EVENT_LOOP_H_
#define SIDEHARE_DAEMON_BASE_EVENT_LOOP_H_

#include <memory>

#include "daemon/base/callback.h"
#include "daemon/base/time.h"

namespace asio {
class io_context;
}  // namespace asio

namespace sidehare {

// The one thread that owns the transports, the bus and every call's state.
// Nothing that runs on it may block.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  // Runs tasks, timers and sockets on the calling thread until Stop().
  void Run();
  // For tests: runs until `condition` holds, and returns false if it does not
  // within `limit`.
  bool RunUntil(absl::AnyInvocable<bool()> condition,
                Duration limit = std::chrono::seconds(10));

  // These two are the only calls that other threads may make. Tasks run in the
  // order in which they were posted.
  void Post(Task task);
  void Stop();

  // For the few files that own sockets or signals.
  asio::io_context& context() { return *context_; }

 private:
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
