#ifndef SIDEHARE_DAEMON_SERVER_SERVICE_H_
#define SIDEHARE_DAEMON_SERVER_SERVICE_H_

#include <memory>

#include "daemon/bus/bus.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace sidehare {

class RpcHost;

// One gRPC service of the daemon.
class RpcService {
 public:
  virtual ~RpcService() = default;

  // To register before the server is built.
  virtual grpc::Service& service() = 0;
  // Starts to take calls, once it has been.
  virtual void Serve(RpcHost& host) = 0;
};

std::unique_ptr<RpcService> NewAdminService(Bus& bus);
std::unique_ptr<RpcService> NewHealthService(Bus& bus);
std::unique_ptr<RpcService> NewMessagingService(Bus& bus);
std::unique_ptr<RpcService> NewPatternService(Bus& bus);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_SERVICE_H_
