#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"
#include "daemon/bus/consume.h"
#include "daemon/bus/publish.h"
#include "daemon/bus/request_sequence.h"
#include "daemon/bus/requester.h"
#include "daemon/server/delivery_stream.h"
#include "daemon/server/request_reader.h"
#include "daemon/server/rpc.h"
#include "daemon/server/service.h"
#include "sidehare/v1/messaging.grpc.pb.h"

namespace sidehare {
namespace {

using Api = v1::MessagingService::AsyncService;
using AckCall = BidiStream<v1::AckStreamRequest, v1::AckStreamResponse>;
using ConsumeCall = ServerStream<v1::ConsumeRequest, v1::ConsumeResponse>;
using PublishCall =
    BidiStream<v1::PublishStreamRequest, v1::PublishStreamResponse>;
using RequestCall =
    BidiStream<v1::RequestStreamRequest, v1::RequestStreamResponse>;

// A message of two bytes in a request takes hundreds in the daemon.
absl::Status CheckBatchSize(int messages) {
  constexpr int kMaxBatchMessages = 100'000;
  if (messages <= kMaxBatchMessages) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("not sent: the batch has ", messages,
                   " messages, and the limit is ", kMaxBatchMessages));
}

void WriteDeliveries(DeliverySink::Shipment& shipment,
                     v1::ConsumeResponse& response, ConsumeCall& call) {
  if (!shipment.queue.empty()) response.set_queue(std::move(shipment.queue));
  response.set_publishers_wait(shipment.publishers_wait);
  response.mutable_deliveries()->Reserve(
      static_cast<int>(shipment.deliveries.size()));
  for (Work* work : shipment.deliveries) {
    work->view->set_delivery_id(work->id);
    response.mutable_deliveries()->AddAllocated(work->view.release());
  }
  // A retry needs the body again, so the response only borrows it.
  const auto swap_bodies = [&] {
    auto delivery = response.mutable_deliveries()->begin();
    for (Work* work : shipment.deliveries) {
      v1::Message& message = *(delivery++)->mutable_message();
      if (work->view_has_body) continue;
      message.mutable_body()->swap(work->inbound.content.body);
    }
  };
  swap_bodies();
  call.WriteNow(response);
  swap_bodies();
}

class PublishStream : public RequestReader<v1::PublishStreamRequest,
                                           v1::PublishStreamResponse> {
 public:
  PublishStream(Bus& bus, RpcHost& host, PublishCall& call)
      : RequestReader(host, call),
        sequence_(bus, call.caller(), [this, &call](PublishFailures failures) {
          v1::PublishStreamResponse response;
          if (call.backlog() == 0) unread_failure_bytes_ = 0;
          unread_failure_bytes_ += failures.SpaceUsedExcludingSelfLong();
          response.mutable_failures()->Swap(&failures);
          call.Write(std::move(response));
          Resume();
        }) {}

 private:
  absl::Status Submit(v1::PublishStreamRequest request) override {
    RETURN_IF_ERROR(CheckBatchSize(request.messages_size()));
    sequence_.Submit(std::move(*request.mutable_messages()));
    return absl::OkStatus();
  }
  bool WantsMore() const override {
    // A client may write many requests before it reads one response.
    constexpr size_t kMaxUnreadResponses = 16384;
    constexpr size_t kMaxUnreadFailureBytes = size_t{4} << 20;
    const size_t unread = call().backlog();
    return sequence_.WantsMore() && unread < kMaxUnreadResponses &&
           (unread == 0 || unread_failure_bytes_ < kMaxUnreadFailureBytes);
  }
  bool idle() const override { return sequence_.idle(); }

  // Since the client last caught up.
  size_t unread_failure_bytes_ = 0;
  PublishSequence sequence_;
};

class RequestStream : public RequestReader<v1::RequestStreamRequest,
                                           v1::RequestStreamResponse> {
 public:
  RequestStream(Bus& bus, RpcHost& host, RequestCall& call)
      : RequestReader(host, call),
        sequence_(bus, call.caller(), [this] { Resume(); }) {}

 private:
  absl::Status Submit(v1::RequestStreamRequest request) override {
    RETURN_IF_ERROR(CheckBatchSize(request.questions_size()));
    sequence_.Submit(std::move(request));
    return absl::OkStatus();
  }
  void WriteAnswers() override {
    if (call().backlog() > 0) return;
    if (auto answers = sequence_.TakeAnswers()) {
      call().Write(*std::move(answers));
    }
  }
  bool WantsMore() const override { return sequence_.WantsMore(); }
  bool idle() const override { return sequence_.idle(); }

  RequestSequence sequence_;
};

class AckStream
    : public RequestReader<v1::AckStreamRequest, v1::AckStreamResponse> {
 public:
  AckStream(Bus& bus, RpcHost& host, AckCall& call)
      : RequestReader(host, call), bus_(bus) {}

 private:
  absl::Status Submit(v1::AckStreamRequest request) override {
    v1::AckRequest ack;
    ack.mutable_consumer_id()->swap(*request.mutable_consumer_id());
    ack.mutable_delivery_ids()->Swap(request.mutable_delivery_ids());
    v1::AckResponse result = Ack(bus_, ack);
    if (result.stale_ids().empty()) return absl::OkStatus();
    v1::AckStreamResponse response;
    response.set_consumer_id(ack.consumer_id());
    response.mutable_stale_ids()->Swap(result.mutable_stale_ids());
    unread_bytes_ += response.ByteSizeLong();
    call().Write(std::move(response));
    return absl::OkStatus();
  }
  void WriteAnswers() override {
    if (call().backlog() == 0) unread_bytes_ = 0;
  }
  bool WantsMore() const override {
    constexpr size_t kMaxUnreadBytes = size_t{1} << 16;
    return unread_bytes_ < kMaxUnreadBytes;
  }
  bool idle() const override { return true; }

  Bus& bus_;
  size_t unread_bytes_ = 0;
};

class MessagingService : public RpcService {
 public:
  explicit MessagingService(Bus& bus) : bus_(bus) {}

  grpc::Service& service() override { return api_; }

  void Serve(RpcHost& host) override {
    Methods methods(host, api_);
    ServePublishing(host, methods);
    ServeConsuming(host, methods);
    ServeRequests(host, methods);
  }

 private:
  template <typename Stream>
  auto Reading(RpcHost& host) {
    return [this, &host](auto& call) {
      auto stream = std::make_unique<Stream>(bus_, host, call);
      stream->Resume();
      call.Keep(std::move(stream));
    };
  }

  void ServeRequests(RpcHost& host, Methods<Api>& methods) {
    methods.Serve(
        &Api::RequestRequest,
        [this](auto& call) {
          call.OnEnd(Request(
              bus_, std::move(*call.request().mutable_publish()), call.caller(),
              [finish =
                   call.Finisher()](absl::StatusOr<v1::Message> reply) mutable {
                if (!reply.ok()) return finish(reply.status());
                v1::RequestResponse response;
                *response.mutable_reply() = *std::move(reply);
                finish(std::move(response));
              }));
        },
        Watch::kEnd);
    methods.Serve(&Api::RequestRequestStream, Reading<RequestStream>(host));
    methods.Serve(&Api::RequestReply, [this](auto& call) {
      Reply(bus_, std::move(call.request()), call.caller(), call.Finisher());
    });
    methods.Serve(&Api::RequestReplyBatch, [this](auto& call) {
      const absl::Status size = CheckBatchSize(call.request().replies_size());
      if (!size.ok()) return call.Finish(size);
      ReplyBatch(bus_, std::move(call.request()), call.caller(),
                 call.Finisher());
    });
  }

  void ServePublishing(RpcHost& host, Methods<Api>& methods) {
    methods.Serve(&Api::RequestPublish, [this](auto& call) {
      Publish(
          bus_, std::move(call.request()), call.caller(),
          [finish = call.Finisher()](absl::StatusOr<std::string> id) mutable {
            if (!id.ok()) return finish(id.status());
            v1::PublishResponse response;
            response.set_message_id(*std::move(id));
            finish(std::move(response));
          });
    });
    methods.Serve(&Api::RequestPublishBatch, [this](auto& call) {
      const absl::Status size = CheckBatchSize(call.request().messages_size());
      if (!size.ok()) return call.Finish(size);
      PublishBatch(
          bus_, std::move(*call.request().mutable_messages()), call.caller(),
          [finish = call.Finisher()](PublishFailures failures) mutable {
            v1::PublishBatchResponse response;
            response.mutable_failures()->Swap(&failures);
            finish(std::move(response));
          });
    });
    methods.Serve(&Api::RequestPublishStream, Reading<PublishStream>(host));
  }

  void ServeConsuming(RpcHost& host, Methods<Api>& methods) {
    methods.Serve(&Api::RequestConsume, [this](ConsumeCall& call) {
      DeliveryStream<ConsumeCall, v1::ConsumeResponse, WriteDeliveries>::Run(
          call, [&](DeliverySink& sink) {
            return OpenConsumer(bus_, std::move(call.request()), sink);
          });
    });
    methods.Serve(&Api::RequestAck, [this](auto& call) {
      call.Finish(Ack(bus_, call.request()));
    });
    methods.Serve(&Api::RequestAckStream, Reading<AckStream>(host));
    methods.Serve(&Api::RequestNack, [this](auto& call) {
      Nack(bus_, call.request(), call.Finisher());
    });
    methods.Serve(&Api::RequestStopConsumer, [this](auto& call) {
      StopConsumer(bus_, call.request().consumer_id());
      call.Finish(v1::StopConsumerResponse());
    });
  }

  Bus& bus_;
  Api api_;
};

}  // namespace

std::unique_ptr<RpcService> NewMessagingService(Bus& bus) {
  return std::make_unique<MessagingService>(bus);
}

}  // namespace sidehare
