#include <memory>
#include <type_traits>
#include <utility>

#include "daemon/base/status_macros.h"
#include "daemon/bus/admin.h"
#include "daemon/bus/parked_scan.h"
#include "daemon/bus/status.h"
#include "daemon/server/rpc.h"
#include "daemon/server/service.h"
#include "sidehare/v1/admin.grpc.pb.h"

namespace sidehare {
namespace {

using Api = v1::AdminService::AsyncService;

// Joins a scan of parked messages to its call.
template <typename Request, typename Response>
class ParkedStream : public ParkedSink {
 public:
  explicit ParkedStream(ServerStream<Request, Response>& call) : call_(call) {}

  absl::Status Start(Bus& bus) {
    ASSIGN_OR_RETURN(scan_, StartScan(bus, call_.request(), *this));
    return absl::OkStatus();
  }

  void Resume() { scan_->Resume(); }

 private:
  bool CanSend() const override { return call_.backlog() == 0; }

  void SendListed(v1::ListParkedResponse response) override {
    if constexpr (std::is_same_v<Response, v1::ListParkedResponse>) {
      call_.Write(std::move(response));
    }
  }

  void SendTotal([[maybe_unused]] uint64_t total) override {
    Response response;
    if constexpr (std::is_same_v<Response, v1::ReplayParkedResponse>) {
      response.set_replayed(total);
    } else if constexpr (std::is_same_v<Response, v1::PurgeParkedResponse>) {
      response.set_deleted(total);
    } else {
      return;
    }
    call_.Write(std::move(response));
  }

  void Finish(absl::Status status) override { call_.Finish(std::move(status)); }

  ServerStream<Request, Response>& call_;
  std::unique_ptr<ParkedScan> scan_;
};

class AdminService : public RpcService {
 public:
  explicit AdminService(Bus& bus) : bus_(bus) {}

  grpc::Service& service() override { return api_; }

  void Serve(RpcHost& host) override {
    Methods methods(host, api_);
    const auto forward = [&](auto method, auto operation) {
      methods.Serve(method, [this, operation](auto& call) {
        operation(bus_, std::move(call.request()), call.Finisher());
      });
    };
    forward(&Api::RequestDeclare, &Declare);
    forward(&Api::RequestUnbind, &Unbind);
    forward(&Api::RequestDeleteExchange, &DeleteExchange);
    forward(&Api::RequestDeleteQueue, &DeleteQueue);
    forward(&Api::RequestPurgeQueue, &PurgeQueue);
    forward(&Api::RequestGetQueue, &GetQueue);

    const auto scan = [this]<typename Request, typename Response>(
                          ServerStream<Request, Response>& call) {
      auto stream = std::make_unique<ParkedStream<Request, Response>>(call);
      if (absl::Status started = stream->Start(bus_); !started.ok()) {
        return call.Finish(std::move(started));
      }
      call.Keep(std::move(stream));
    };
    methods.Serve(&Api::RequestListParked, scan);
    methods.Serve(&Api::RequestReplayParked, scan);
    methods.Serve(&Api::RequestPurgeParked, scan);

    Methods(host, api_, RpcKind::kStatus)
        .Serve(&Api::RequestGetStatus,
               [this](auto& call) { call.Finish(DescribeBus(bus_)); });
  }

 private:
  Bus& bus_;
  Api api_;
};

}  // namespace

std::unique_ptr<RpcService> NewAdminService(Bus& bus) {
  return std::make_unique<AdminService>(bus);
}

}  // namespace sidehare
