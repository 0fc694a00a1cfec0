#ifndef SIDEHARE_DAEMON_SERVER_GRPC_SERVER_H_
#define SIDEHARE_DAEMON_SERVER_GRPC_SERVER_H_

#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "daemon/bus/bus.h"
#include "daemon/config/listen_address.h"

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
  // With the port that was chosen for a port of 0.
  const std::vector<ListenAddress>& addresses() const { return addresses_; }

  // Changes whenever an application does anything but ask how we are.
  uint64_t activity() const;
  // Whether an application waits for the answer to a unary call.
  bool answering() const;

  // Ends every call with a status. The loop must go on until `done`, and Join
  // must follow once it has stopped.
  void Shutdown(Task done);
  void Join();

 private:
  Bus& bus_;
  std::vector<std::unique_ptr<RpcService>> services_;
  std::vector<ListenAddress> addresses_;
  std::unique_ptr<RpcHost> host_;
  std::unique_ptr<grpc::Server> server_;
  std::thread shutdown_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_GRPC_SERVER_H_
