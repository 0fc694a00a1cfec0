#ifndef SIDEHARE_DAEMON_SERVER_GRPC_SERVER_H_
#define SIDEHARE_DAEMON_SERVER_GRPC_SERVER_H_

#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "daemon/bus/bus.h"

namespace grpc {
class Server;
}  // namespace grpc

namespace sidehare {

class RpcHost;
class RpcService;

// The listeners, and every service on them.
class GrpcServer {
 public:
  explicit GrpcServer(Bus& bus);
  ~GrpcServer();

  // Calls are answered once the loop runs.
  absl::Status Start();

  // Changes whenever an application does anything but ask how we are.
  uint64_t activity() const;

  // Lets calls finish for a moment, and cancels the rest. The loop must go on
  // until `done`, and Join must follow once it has stopped.
  void Shutdown(Task done);
  void Join();

 private:
  Bus& bus_;
  std::vector<std::unique_ptr<RpcService>> services_;
  std::unique_ptr<RpcHost> host_;
  std::unique_ptr<grpc::Server> server_;
  std::thread shutdown_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_GRPC_SERVER_H_
