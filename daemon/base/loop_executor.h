#ifndef SIDEHARE_DAEMON_BASE_LOOP_EXECUTOR_H_
#define SIDEHARE_DAEMON_BASE_LOOP_EXECUTOR_H_

#include <asio/execution.hpp>
#include <asio/io_context.hpp>
#include <utility>

#include "daemon/base/event_loop.h"

namespace sidehare {

// Makes each handler of a socket, timer or signal a turn of the loop.
// NOLINTBEGIN(readability-identifier-naming): the names are Asio's.
class LoopExecutor {
 public:
  explicit LoopExecutor(EventLoop& loop) : loop_(&loop) {}

  template <typename Function>
  void execute(Function function) const {
    loop_->TakeTurn(std::move(function));
  }

  asio::io_context& query(asio::execution::context_t /*property*/) const {
    return loop_->context();
  }
  LoopExecutor require(
      asio::execution::blocking_t::never_t /*property*/) const {
    return *this;
  }
  bool operator==(const LoopExecutor&) const noexcept = default;

 private:
  EventLoop* loop_;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BASE_LOOP_EXECUTOR_H_
