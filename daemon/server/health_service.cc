#include <memory>
#include <optional>
#include <string>

#include "daemon/bus/status.h"
#include "daemon/server/rpc.h"
#include "daemon/server/service.h"
#include "grpc/health/v1/health.grpc.pb.h"

namespace sidehare {
namespace {

using Api = grpc::health::v1::Health::AsyncService;
using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;
using WatchCall = ServerStream<HealthCheckRequest, HealthCheckResponse>;

// The empty name and "liveness" hold while the loop answers, so that a default
// probe restarts nothing in a broker outage. "readiness" and the daemon's
// services hold while every transport is ready.
HealthCheckResponse HealthOf(const Bus& bus, const std::string& name) {
  HealthCheckResponse response;
  if (name.empty() || name == "liveness") {
    response.set_status(HealthCheckResponse::SERVING);
  } else if (name == "readiness" || name == "sidehare.v1.AdminService" ||
             name == "sidehare.v1.MessagingService" ||
             name == "sidehare.v1.PatternService") {
    response.set_status(DescribeTransports(bus).ready()
                            ? HealthCheckResponse::SERVING
                            : HealthCheckResponse::NOT_SERVING);
  } else {
    response.set_status(HealthCheckResponse::SERVICE_UNKNOWN);
  }
  return response;
}

// Writes the health, and then each change of it.
class HealthWatch {
 public:
  HealthWatch(const Bus& bus, WatchCall& call)
      : bus_(bus), call_(call), timer_(bus.loop()) {
    Resume();
  }

  void Resume() {
    HealthCheckResponse now = HealthOf(bus_, call_.request().service());
    if (call_.backlog() == 0 && told_ != now.status()) {
      told_ = now.status();
      call_.Write(std::move(now));
    }
    timer_.After(std::chrono::milliseconds(100), [this] { Resume(); });
  }

 private:
  const Bus& bus_;
  WatchCall& call_;
  std::optional<HealthCheckResponse::ServingStatus> told_;
  Timer timer_;
};

// gRPC's own would answer while the loop is stuck, and starts polling threads.
class HealthService : public RpcService {
 public:
  explicit HealthService(Bus& bus) : bus_(bus) {}

  grpc::Service& service() override { return api_; }

  void Serve(RpcHost& host) override {
    Methods methods(host, api_, RpcKind::kHealth);
    methods.Serve(&Api::RequestCheck, [this](auto& call) {
      const HealthCheckResponse health =
          HealthOf(bus_, call.request().service());
      if (health.status() == HealthCheckResponse::SERVICE_UNKNOWN) {
        return call.Finish(absl::NotFoundError("no such service"));
      }
      call.Finish(health);
    });
    methods.Serve(&Api::RequestWatch, [this](WatchCall& call) {
      call.Keep(std::make_unique<HealthWatch>(bus_, call));
    });
  }

 private:
  Bus& bus_;
  Api api_;
};

}  // namespace

std::unique_ptr<RpcService> NewHealthService(Bus& bus) {
  return std::make_unique<HealthService>(bus);
}

}  // namespace sidehare
