#ifndef SIDEHARE_DAEMON_SERVER_RPC_HOST_H_
#define SIDEHARE_DAEMON_SERVER_RPC_HOST_H_

#include <grpcpp/completion_queue.h>
#include <grpcpp/server_context.h>

#include <memory>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "daemon/base/event_loop.h"
#include "daemon/bus/values.h"

namespace sidehare {

enum class RpcKind : uint8_t {
  // An application at work.
  kWork,
  // These two only ask how the daemon is.
  kStatus,
  kHealth,
};

// One gRPC operation that may be in progress: the completion queue's tag.
class Operation {
 public:
  using Next = absl::AnyInvocable<void(bool ok)>;

  // Returns the tag. `next` runs on the loop, and must keep this alive.
  void* Then(Next next) {
    next_ = std::move(next);
    return this;
  }
  bool pending() const { return next_ != nullptr; }
  void Complete(bool ok) { std::exchange(next_, nullptr)(ok); }

 private:
  Next next_;
};

class RpcHost;

// A call, as a shutdown sees it. The host lists it from Admit until it leaves.
class OpenCall {
 public:
  virtual ~OpenCall() { Leave(); }

 protected:
  void Leave();

 private:
  friend class RpcHost;

  virtual bool is_stream() const = 0;
  // Finishes it in its handler's place.
  virtual void Abort(absl::Status status) = 0;

  RpcHost* listed_by_ = nullptr;
};

// Joins gRPC's completion queue to the event loop. Its thread polls, and takes
// a turn on the loop for what has completed.
class RpcHost {
 public:
  RpcHost(EventLoop& loop, std::unique_ptr<grpc::ServerCompletionQueue> queue);

  void Start();
  // After the server has been shut down, when the loop no longer runs.
  void Stop();

  EventLoop& loop() const { return loop_; }
  grpc::ServerCompletionQueue* queue() const { return queue_.get(); }

  // Each call passes here before its handler. An error is its answer.
  absl::Status Admit(OpenCall& call, RpcKind kind);
  // Ends every call with a status that says why, and admits no more.
  void EndCalls();

  // Counts what applications do, so that a shutdown can tell when they stop.
  void NoteActivity() { ++activity_; }
  uint64_t activity() const { return activity_; }
  // Whether an application waits for the answer to a unary call.
  bool answering() const;

 private:
  friend class OpenCall;

  void Poll();
  void CompleteReady(void* tag, bool ok);

  EventLoop& loop_;
  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::thread thread_;
  uint64_t activity_ = 0;
  absl::flat_hash_set<OpenCall*> calls_;
  bool ended_ = false;
};

// With a deadline a little before the client's, so that our answer, which says
// whether the message was sent, gets there first.
Caller CallerOf(const grpc::ServerContext& context);

grpc::Status ToGrpc(const absl::Status& status);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_RPC_HOST_H_
