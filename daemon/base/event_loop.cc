#include "daemon/base/event_loop.h"

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <utility>

#include "daemon/base/loop_executor.h"

namespace sidehare {
namespace {

// Tasks that keep posting tasks give way to sockets and calls after this many.
constexpr int kRoundsPerTurn = 16;

// The loop whose turn this thread is running.
thread_local const EventLoop* current_loop = nullptr;

}  // namespace

EventLoop::EventLoop() : context_(std::make_unique<asio::io_context>(1)) {}

// Tasks may own timers, which must go before the context does.
EventLoop::~EventLoop() { posted_.clear(); }

void EventLoop::Run() {
  const auto keep_running = asio::make_work_guard(*context_);
  const auto set_running = [this](bool running) {
    const auto turn = AwaitTurn();
    running_ = running;
  };
  set_running(true);
  context_->run();
  set_running(false);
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

void EventLoop::Post(Task task) {
  if (current_loop == this) return posted_.push_back(std::move(task));
  asio::post(*context_, [this, task = std::move(task)]() mutable {
    TakeTurn(std::move(task));
  });
}

void EventLoop::Stop() { context_->stop(); }

void EventLoop::TakeTurn(Task task) {
  if (current_loop == this) return Post(std::move(task));
  const auto turn = AwaitTurn();
  if (!running_ && !context_->get_executor().running_in_this_thread()) {
    return Post(std::move(task));
  }
  current_loop = this;
  // What the task owns is destroyed within the turn too.
  std::exchange(task, nullptr)();
  RunPosted();
  current_loop = nullptr;
  if (!posted_.empty()) Post([] {});
}

std::unique_lock<std::mutex> EventLoop::AwaitTurn() {
  const std::lock_guard place(next_in_line_);
  return std::unique_lock(turn_);
}

void EventLoop::RunPosted() {
  for (int round = 0; round < kRoundsPerTurn && !posted_.empty(); ++round) {
    for (size_t left = posted_.size(); left > 0; --left) {
      Task task = std::move(posted_.front());
      posted_.pop_front();
      task();
    }
  }
}

struct Timer::State {
  explicit State(EventLoop& loop) : timer(LoopExecutor(loop)) {}

  asio::steady_timer::rebind_executor<LoopExecutor>::other timer;
  Task task;
  // Asio still runs a wait that was cancelled after it had expired.
  uint64_t generation = 0;
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop)) {}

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
