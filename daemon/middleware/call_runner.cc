#include "daemon/middleware/call_runner.h"

#include <asio/io_context.hpp>
#include <functional>
#include <utility>

namespace sidehare {

void CallRunner::Run(EventLoop& loop, std::unique_ptr<Call> call) {
  asio::execution_context& context = loop.context();
  auto& runner = asio::use_service<CallRunner>(context);
  if (!runner.thread_.joinable()) {
    runner.thread_ = std::thread(&CallRunner::Wait, &runner, std::ref(loop));
  }
  Call* const started = call.get();
  runner.calls_[started] = std::move(call);
  started->Start(runner.queue_);
}

void CallRunner::Wait(EventLoop& loop) {
  void* tag = nullptr;
  bool ok = false;
  while (queue_.Next(&tag, &ok)) {
    loop.TakeTurn([this, tag] { calls_.extract(tag).mapped()->Finish(); });
  }
}

void CallRunner::shutdown() {
  for (const auto& [tag, call] : calls_) call->context.TryCancel();
  queue_.Shutdown();
  thread_.join();
  calls_.clear();
}

}  // namespace sidehare
