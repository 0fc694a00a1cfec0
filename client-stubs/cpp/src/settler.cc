#include "src/settler.h"

#include <utility>

#include "src/connection.h"

namespace sidehare::client {
namespace {

using Stub = v1::MessagingService::Stub;

template <typename Request, typename Response>
absl::Status CallOnce(Connection& connection,
                      grpc::Status (Stub::*method)(grpc::ClientContext*,
                                                   const Request&, Response*),
                      const Request& request, Duration timeout) {
  Response response;
  return FromGrpc((connection.messaging().*method)(
      connection.NewContext(timeout).get(), request, &response));
}

}  // namespace

Settler::Settler(std::shared_ptr<Connection> connection)
    : connection_(std::move(connection)), acks_(connection_) {}

absl::Status Settler::Send(const v1::NackRequest& request) {
  return CallOnce(*connection_, &Stub::Nack, request,
                  connection_->options().publish_timeout);
}

absl::Status Settler::Send(const v1::ReplyRequest& request) {
  return CallOnce(*connection_, &Stub::Reply, request,
                  connection_->options().publish_timeout);
}

absl::Status Settler::Send(const v1::StopConsumerRequest& request) {
  return CallOnce(*connection_, &Stub::StopConsumer, request, kCallTimeout);
}

}  // namespace sidehare::client
