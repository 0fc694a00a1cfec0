#include <memory>
#include <string>
#include <utility>

#include "daemon/patterns/patterns.h"
#include "daemon/server/delivery_stream.h"
#include "daemon/server/rpc.h"
#include "daemon/server/service.h"
#include "sidehare/v1/patterns.grpc.pb.h"

namespace sidehare {
namespace {

using Api = v1::PatternService::AsyncService;
using ListenCall = ServerStream<v1::ListenRequest, v1::ListenResponse>;

void WriteIncoming(DeliverySink::Shipment& shipment,
                   v1::ListenResponse& response, ListenCall& call) {
  response.mutable_deliveries()->Reserve(
      static_cast<int>(shipment.deliveries.size()));
  for (Work* work : shipment.deliveries) {
    auto* const incoming = static_cast<v1::Incoming*>(work->own_view.release());
    incoming->set_delivery_id(work->id);
    response.mutable_deliveries()->AddAllocated(incoming);
  }
  call.WriteNow(response);
}

template <typename Request, typename Response>
DoneWith<std::string> FinishWithId(UnaryCall<Request, Response>& call) {
  return [finish = call.Finisher()](absl::StatusOr<std::string> id) mutable {
    if (!id.ok()) return finish(id.status());
    Response response;
    response.set_id(*std::move(id));
    finish(std::move(response));
  };
}

class PatternService : public RpcService {
  // Comes first, since its type must be known where it is used.
  auto IfConfigured(auto handler) {
    return [this, handler](auto& call) {
      if (patterns_ != nullptr) return handler(call);
      call.Finish(absl::FailedPreconditionError(
          "PatternService needs a `reactive_commons` section, with `app_name`, "
          "in the daemon's configuration"));
    };
  }

 public:
  explicit PatternService(Bus& bus) {
    if (const auto& config = bus.config().reactive_commons) {
      patterns_ = std::make_unique<Patterns>(bus, *config);
    }
  }

  grpc::Service& service() override { return api_; }

  void Serve(RpcHost& host) override {
    Methods methods(host, api_);
    methods.Serve(&Api::RequestEmitEvent, IfConfigured([this](auto& call) {
      patterns_->Emit(v1::PATTERN_KIND_EVENT,
                      std::move(*call.request().mutable_event()), call.caller(),
                      FinishWithId(call));
    }));
    methods.Serve(
        &Api::RequestEmitNotification, IfConfigured([this](auto& call) {
          patterns_->Emit(v1::PATTERN_KIND_NOTIFICATION,
                          std::move(*call.request().mutable_notification()),
                          call.caller(), FinishWithId(call));
        }));
    methods.Serve(&Api::RequestSendCommand, IfConfigured([this](auto& call) {
      patterns_->SendCommand(std::move(call.request()), call.caller(),
                             FinishWithId(call));
    }));
    methods.Serve(&Api::RequestQuery, IfConfigured([this](auto& call) {
      call.OnEnd(patterns_->Query(std::move(call.request()), call.caller(),
                                  call.Finisher()));
    }),
                  Watch::kEnd);
    methods.Serve(&Api::RequestListen, IfConfigured([this](ListenCall& call) {
      DeliveryStream<ListenCall, v1::ListenResponse, WriteIncoming>::Run(
          call, [&](DeliverySink& sink) {
            return patterns_->Listen(call.request(), sink);
          });
    }));
  }

 private:
  Api api_;
  std::unique_ptr<Patterns> patterns_;
};

}  // namespace

std::unique_ptr<RpcService> NewPatternService(Bus& bus) {
  return std::make_unique<PatternService>(bus);
}

}  // namespace sidehare
