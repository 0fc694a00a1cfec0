#ifndef SIDEHARE_DAEMON_MIDDLEWARE_CALL_RUNNER_H_
#define SIDEHARE_DAEMON_MIDDLEWARE_CALL_RUNNER_H_

#include <grpcpp/client_context.h>
#include <grpcpp/completion_queue.h>

#include <asio/execution_context.hpp>
#include <memory>
#include <thread>

#include "absl/container/flat_hash_map.h"
#include "daemon/base/event_loop.h"

namespace sidehare {

// Waits on a thread of its own for outgoing gRPC calls, and finishes them on
// the loop. It is a service of the loop so that it outlives every
// configuration, and stops before the loop that it posts to is gone.
class CallRunner final : public asio::execution_context::service {
 public:
  struct Call {
    virtual ~Call() = default;

    // Starts it, with itself as the one tag.
    virtual void Start(grpc::CompletionQueue& queue) = 0;
    virtual void Finish() = 0;

    grpc::ClientContext context;
  };

  // The first call for a loop starts the thread.
  static void Run(EventLoop& loop, std::unique_ptr<Call> call);

  // For Asio.
  static inline asio::execution_context::id id;
  explicit CallRunner(asio::execution_context& context) : service(context) {}

 private:
  void shutdown() override;
  void Wait(EventLoop& loop);

  grpc::CompletionQueue queue_;
  // Belongs to the loop.
  absl::flat_hash_map<void*, std::unique_ptr<Call>> calls_;
  std::thread thread_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_MIDDLEWARE_CALL_RUNNER_H_
