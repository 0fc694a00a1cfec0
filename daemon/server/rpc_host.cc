#include "daemon/server/rpc_host.h"

#include <algorithm>
#include <string>

#include "daemon/base/text.h"

namespace sidehare {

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

absl::Status RpcHost::Admit(const grpc::ServerContext& /*context*/,
                            RpcKind kind) {
  if (kind == RpcKind::kWork) NoteActivity();
  return absl::OkStatus();
}

void RpcHost::Poll() {
  void* tag = nullptr;
  bool ok = false;
  while (queue_->Next(&tag, &ok)) {
    std::unique_lock lock(mutex_);
    completed_.emplace_back(static_cast<Operation*>(tag), ok);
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
