#include "daemon/server/rpc_host.h"

#include <algorithm>
#include <string>

#include "daemon/base/text.h"
#include "daemon/bus/bus.h"

namespace sidehare {

void OpenCall::Leave() {
  if (listed_by_ == nullptr) return;
  std::exchange(listed_by_, nullptr)->calls_.erase(this);
}

RpcHost::RpcHost(EventLoop& loop,
                 std::unique_ptr<grpc::ServerCompletionQueue> queue)
    : loop_(loop), queue_(std::move(queue)) {}

void RpcHost::Start() {
  thread_ = std::thread([this] { Poll(); });
}

void RpcHost::Stop() {
  queue_->Shutdown();
  thread_.join();
}

absl::Status RpcHost::Admit(OpenCall& call, RpcKind kind) {
  if (ended_) return ShuttingDown();
  // Opening a stream is not work: a consumer that a shutdown has sent away
  // keeps trying, and would keep the daemon waiting.
  if (kind == RpcKind::kWork && !call.is_stream()) NoteActivity();
  call.listed_by_ = this;
  calls_.insert(&call);
  return absl::OkStatus();
}

void RpcHost::EndCalls() {
  ended_ = true;
  // To a publisher, UNAVAILABLE would promise that nothing was sent.
  const absl::Status unknown = absl::DeadlineExceededError(
      "the daemon shut down before it had an answer; the outcome is unknown, "
      "so trying again may duplicate a message");
  while (!calls_.empty()) {
    OpenCall& call = **calls_.begin();
    call.Leave();
    call.Abort(call.is_stream() ? ShuttingDown() : unknown);
  }
}

bool RpcHost::answering() const {
  return !std::ranges::all_of(calls_, &OpenCall::is_stream);
}

void RpcHost::Poll() {
  void* tag = nullptr;
  bool ok = false;
  while (queue_->Next(&tag, &ok)) {
    auto* const operation = static_cast<Operation*>(tag);
    if (!operation->needs_loop()) {
      operation->Complete(ok);
      continue;
    }
    std::unique_lock lock(mutex_);
    completed_.emplace_back(operation, ok);
    const bool first = completed_.size() == 1;
    lock.unlock();
    if (first) loop_.Post([this] { RunCompleted(); });
  }
}

void RpcHost::RunCompleted() {
  {
    const std::lock_guard lock(mutex_);
    running_.swap(completed_);
  }
  for (const auto& [operation, ok] : running_) operation->Complete(ok);
  running_.clear();
}

Caller CallerOf(const grpc::ServerContext& context) {
  constexpr Duration kMaxHeadStart = std::chrono::milliseconds(100);
  Caller caller;
  const Duration left = context.deadline() - std::chrono::system_clock::now();
  if (left < std::chrono::years(1)) {
    caller.deadline = Now() + left - std::min(left / 10, kMaxHeadStart);
  }
  for (const auto& [key, value] : context.client_metadata()) {
    if (key == "traceparent") {
      caller.trace.traceparent.assign(value.data(), value.size());
    } else if (key == "tracestate") {
      // It may come in several parts.
      std::string& state = caller.trace.tracestate;
      state.append(state.empty() ? "" : ",").append(value.data(), value.size());
    }
  }
  return caller;
}

grpc::Status ToGrpc(const absl::Status& status) {
  // Escaping may triple it, and clients take 8 KiB of trailers.
  constexpr size_t kMaxMessageBytes = 2048;
  if (status.ok()) return grpc::Status::OK;
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(CutUtf8(status.message(), kMaxMessageBytes))};
}

}  // namespace sidehare
