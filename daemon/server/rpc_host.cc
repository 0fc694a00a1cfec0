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
    loop_.TakeTurn([this, tag, ok] { CompleteReady(tag, ok); });
  }
}

// What is ready together shares a turn, and so one write to the broker.
void RpcHost::CompleteReady(void* tag, bool ok) {
  constexpr int kEventsPerTurn = 64;
  const gpr_timespec no_wait = gpr_inf_past(GPR_CLOCK_MONOTONIC);
  int left = kEventsPerTurn;
  do {
    static_cast<Operation*>(tag)->Complete(ok);
  } while (--left > 0 && queue_->AsyncNext(&tag, &ok, no_wait) ==
                             grpc::CompletionQueue::GOT_EVENT);
}

Caller CallerOf(const grpc::ServerContext& context) {
  constexpr Duration kMaxHeadStart = std::chrono::milliseconds(100);
  // What gRPC keeps for an open call; 15 KB were measured on gRPC 1.51.
  Caller caller = {.bytes = size_t{16} << 10};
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
