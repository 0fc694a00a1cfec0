#include "sidehare/client.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "src/connection.h"
#include "src/declarations.h"
#include "src/lanes.h"
#include "src/receiver.h"
#include "src/settler.h"
#include "src/subscription.h"
#include "src/text.h"

namespace sidehare::client {
namespace {

using Patterns = v1::PatternService::Stub;

// Each is a thread.
constexpr uint32_t kMaxConcurrency = 4096;

Outcome RetryThrown(const std::string& text) { return Outcome::Retry(text); }

template <typename D>
Handler<D> Answering(Client::Responder<D> responder) {
  return [responder = std::move(responder)](const D& delivery) {
    absl::StatusOr<v1::Message> reply = responder(delivery);
    return reply.ok()
               ? Outcome::Reply(*std::move(reply))
               : Outcome::ReplyError(std::string(reply.status().message()));
  };
}

// The id is made here so that a resend keeps it. A CloudEvent has its own.
v1::Envelope WithId(v1::Envelope envelope) {
  if (envelope.id().empty() &&
      envelope.format() != v1::ENVELOPE_FORMAT_CLOUD_EVENT) {
    envelope.set_id(NewMessageId());
  }
  return envelope;
}

}  // namespace

struct Client::Parts {
  // A consumer that Close must end, unless its owner has dropped it.
  struct Entry {
    std::weak_ptr<void> alive;
    std::function<void()> stop;
    std::function<void()> wait;
  };

  explicit Parts(const std::shared_ptr<Connection>& connection)
      : shared{connection, std::make_shared<Declarations>(connection),
               std::make_shared<Settler>(connection)},
        lanes(connection, shared.declarations) {}

  absl::Status Track(Entry entry) {
    const std::lock_guard lock(mutex);
    if (closed) return ClosedError();
    std::erase_if(consumers,
                  [](const Entry& known) { return known.alive.expired(); });
    consumers.push_back(std::move(entry));
    return absl::OkStatus();
  }

  template <typename D, typename Request>
  absl::StatusOr<std::shared_ptr<Inbox<D>>> Receive(Request request) {
    auto receiver = OpenReceiver(shared, std::move(request));
    if (!receiver.ok()) return receiver;
    absl::Status status =
        Track({*receiver, [it = receiver->get()] { it->Stop(); }, [] {}});
    if (!status.ok()) return status;
    return receiver;
  }

  template <typename D, typename Request>
  absl::StatusOr<std::shared_ptr<Subscription>> Subscribe(
      Request request, Handler<D> handler,
      typename Workers<D>::OnThrow on_throw) {
    const uint32_t count = std::max(request.concurrency(), 1U);
    if (count > kMaxConcurrency) {
      return absl::InvalidArgumentError(
          absl::StrCat("concurrency is at most ", kMaxConcurrency,
                       "; for more, settle by hand"));
    }
    request.set_concurrency(count);
    auto receiver = Receive<D>(std::move(request));
    if (!receiver.ok()) return receiver.status();
    auto workers =
        std::make_shared<Workers<D>>(shared.connection, *std::move(receiver),
                                     count, std::move(handler), on_throw);
    absl::Status status = Track(
        {workers, [] {}, [it = workers.get()] { it->Wait().IgnoreError(); }});
    if (!status.ok()) return status;
    return workers;
  }

  template <typename Request, typename Response>
  Published Send(grpc::Status (Patterns::*method)(grpc::ClientContext*,
                                                  const Request&, Response*),
                 const Request& request) const {
    Connection& connection = *shared.connection;
    const auto response =
        connection.Call(connection.patterns(), method, request,
                        connection.options().publish_timeout);
    if (!response.ok()) return response.status();
    return response->id();
  }

  const Shared shared;
  Lanes lanes;

  std::mutex mutex;  // Guards what follows.
  std::vector<Entry> consumers;
  bool closed = false;
};

absl::StatusOr<std::unique_ptr<Client>> Client::Connect(Options options) {
  const auto connection = Connection::Open(std::move(options));
  if (!connection.ok()) return connection.status();
  return std::unique_ptr<Client>(
      new Client(std::make_unique<Parts>(*connection)));
}

Client::Client(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Client::~Client() { Close(); }

void Client::Close() {
  std::unique_lock lock(parts_->mutex);
  parts_->closed = true;
  const std::vector<Parts::Entry> consumers = parts_->consumers;
  lock.unlock();
  for (const auto step : {&Parts::Entry::stop, &Parts::Entry::wait}) {
    for (const Parts::Entry& entry : consumers) {
      if (const auto held = entry.alive.lock()) (entry.*step)();
    }
  }
  parts_->lanes.Close();
  parts_->shared.settler->acks().Flush();
}

Client::Published Client::Publish(v1::PublishRequest request) {
  return PublishAsync(std::move(request)).get();
}

std::future<Client::Published> Client::PublishAsync(
    v1::PublishRequest request) {
  auto promise = std::make_shared<std::promise<Published>>();
  std::future<Published> future = promise->get_future();
  PublishAsync(std::move(request), [promise](Published result) {
    promise->set_value(std::move(result));
  });
  return future;
}

void Client::PublishAsync(v1::PublishRequest request,
                          std::function<void(Published)> done) {
  parts_->lanes.Current().Publish(std::move(request), std::move(done));
}

std::vector<Client::Published> Client::PublishMany(
    std::vector<v1::PublishRequest> requests) {
  std::vector<Published> results(requests.size());
  for (size_t i = 0; i < requests.size(); ++i) {
    PublishAsync(
        std::move(requests[i]),
        [&slot = results[i]](Published result) { slot = std::move(result); });
  }
  Flush();
  return results;
}

void Client::Flush() { parts_->lanes.Flush(); }

absl::StatusOr<std::shared_ptr<Subscription>> Client::Consume(
    v1::ConsumeRequest request, Handler<v1::Delivery> handler) {
  return parts_->Subscribe(std::move(request), std::move(handler), RetryThrown);
}

absl::StatusOr<std::shared_ptr<Receiver<v1::Delivery>>> Client::Consume(
    v1::ConsumeRequest request) {
  return parts_->Receive<v1::Delivery>(std::move(request));
}

absl::StatusOr<v1::Message> Client::Request(v1::PublishRequest request,
                                            std::optional<Duration> timeout) {
  if (absl::Status status = Prepare(request); !status.ok()) return status;
  v1::RequestRequest call;
  *call.mutable_publish() = std::move(request);
  Connection& connection = *parts_->shared.connection;
  auto response =
      connection.Call(connection.messaging(),
                      &v1::MessagingService::Stub::Request, call, timeout);
  if (!response.ok()) return response.status();
  return std::move(*response->mutable_reply());
}

absl::StatusOr<std::shared_ptr<Subscription>> Client::Serve(
    v1::ConsumeRequest request, Responder<v1::Delivery> responder) {
  return parts_->Subscribe(std::move(request), Answering(std::move(responder)),
                           Outcome::ReplyError);
}

Client::Published Client::EmitEvent(v1::Envelope event) {
  v1::EmitEventRequest request;
  *request.mutable_event() = WithId(std::move(event));
  return parts_->Send(&Patterns::EmitEvent, request);
}

Client::Published Client::EmitNotification(v1::Envelope notification) {
  v1::EmitNotificationRequest request;
  *request.mutable_notification() = WithId(std::move(notification));
  return parts_->Send(&Patterns::EmitNotification, request);
}

Client::Published Client::SendCommand(std::string target, v1::Envelope command,
                                      std::optional<Duration> delay) {
  v1::SendCommandRequest request;
  request.set_target(std::move(target));
  *request.mutable_command() = WithId(std::move(command));
  if (delay) *request.mutable_delay() = ToProto(*delay);
  return parts_->Send(&Patterns::SendCommand, request);
}

absl::StatusOr<std::string> Client::Query(std::string target,
                                          v1::Envelope query,
                                          std::optional<Duration> timeout) {
  v1::QueryRequest request;
  request.set_target(std::move(target));
  *request.mutable_query() = std::move(query);
  Connection& connection = *parts_->shared.connection;
  auto response = connection.Call(connection.patterns(), &Patterns::Query,
                                  request, timeout);
  if (!response.ok()) return response.status();
  return std::move(*response->mutable_data());
}

absl::StatusOr<std::shared_ptr<Subscription>> Client::Listen(
    v1::ListenRequest request, Handler<v1::Incoming> handler) {
  return parts_->Subscribe(std::move(request), std::move(handler), RetryThrown);
}

absl::StatusOr<std::shared_ptr<Receiver<v1::Incoming>>> Client::Listen(
    v1::ListenRequest request) {
  return parts_->Receive<v1::Incoming>(std::move(request));
}

absl::StatusOr<std::shared_ptr<Subscription>> Client::Serve(
    v1::ListenRequest request, Responder<v1::Incoming> responder) {
  return parts_->Subscribe(std::move(request), Answering(std::move(responder)),
                           Outcome::ReplyError);
}

absl::StatusOr<v1::DeclareResponse> Client::Declare(
    v1::DeclareRequest request) {
  return parts_->shared.declarations->Declare(std::move(request));
}

absl::Status Client::Unbind(const v1::UnbindRequest& request) {
  return parts_->shared.declarations->Unbind(request);
}

absl::Status Client::DeleteExchange(const v1::DeleteExchangeRequest& request) {
  return parts_->shared.declarations->DeleteExchange(request);
}

absl::StatusOr<v1::DeleteQueueResponse> Client::DeleteQueue(
    const v1::DeleteQueueRequest& request) {
  return parts_->shared.declarations->DeleteQueue(request);
}

absl::StatusOr<v1::GetStatusResponse> Client::GetStatus() {
  Connection& connection = *parts_->shared.connection;
  return connection.Call(connection.admin(), &v1::AdminService::Stub::GetStatus,
                         v1::GetStatusRequest(), kCallTimeout);
}

std::shared_ptr<grpc::Channel> Client::channel() const {
  return parts_->shared.connection->channel();
}

std::unique_ptr<grpc::ClientContext> Client::NewContext() const {
  return parts_->shared.connection->NewContext();
}

}  // namespace sidehare::client
