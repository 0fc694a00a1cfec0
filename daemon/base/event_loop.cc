#include "daemon/base/event_loop.h"

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <utility>

namespace sidehare {

EventLoop::EventLoop() : context_(std::make_unique<asio::io_context>(1)) {}

EventLoop::~EventLoop() = default;

void EventLoop::Run() {
  const auto keep_running = asio::make_work_guard(*context_);
  context_->run();
}

bool EventLoop::RunUntil(absl::AnyInvocable<bool()> condition, Duration limit) {
  const TimePoint deadline = Now() + limit;
  context_->restart();
  const auto keep_running = asio::make_work_guard(*context_);
  while (!condition()) {
    if (context_->run_one_until(deadline) == 0) return condition();
  }
  return true;
}

void EventLoop::Post(Task task) { asio::post(*context_, std::move(task)); }

void EventLoop::Stop() { context_->stop(); }

struct Timer::State {
  explicit State(asio::io_context& context) : timer(context) {}

  asio::steady_timer timer;
  Task task;
  // Asio still runs a wait that was cancelled after it had expired.
  uint64_t generation = 0;
};

Timer::Timer(EventLoop& loop)
    : state_(std::make_shared<State>(loop.context())) {}

Timer::~Timer() = default;

void Timer::At(TimePoint when, Task task) {
  state_->task = std::move(task);
  state_->timer.expires_at(when);
  state_->timer.async_wait(
      [weak = std::weak_ptr<State>(state_),
       generation = ++state_->generation](const asio::error_code& /*error*/) {
        const std::shared_ptr<State> state = weak.lock();
        if (state == nullptr || state->generation != generation) return;
        std::exchange(state->task, nullptr)();
      });
}

void Timer::Cancel() {
  ++state_->generation;
  state_->timer.cancel();
  // Last, and outside the state: the task may own this timer.
  const Task dropped = std::exchange(state_->task, nullptr);
}

bool Timer::pending() const { return state_->task != nullptr; }

TimePoint Timer::expiry() const { return state_->timer.expiry(); }

void DeferredTask::Post() {
  scheduled_ = true;
  loop_.Post(lifetime_.Guard([this] {
    scheduled_ = false;
    task_();
  }));
}

}  // namespace sidehare
