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
    : connection_(std::move(connection)), thread_([this] { Run(); }) {}

Settler::~Settler() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  work_.notify_one();
  thread_.join();
}

void Settler::Ack(const std::string& consumer_id, uint64_t delivery_id) {
  {
    const std::lock_guard lock(mutex_);
    acks_[consumer_id].add_delivery_ids(delivery_id);
    ++accepted_;
  }
  work_.notify_one();
}

void Settler::Flush() {
  std::unique_lock lock(mutex_);
  progress_.wait(lock, [&, goal = accepted_] { return sent_ >= goal; });
}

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

void Settler::Run() {
  std::unique_lock lock(mutex_);
  for (;;) {
    work_.wait(lock, [&] { return closing_ || !acks_.empty(); });
    if (acks_.empty()) return;
    auto acks = std::exchange(acks_, {});
    const uint64_t covered = accepted_;
    lock.unlock();
    for (auto& [consumer_id, request] : acks) {
      request.set_consumer_id(consumer_id);
      const absl::Status status =
          CallOnce(*connection_, &Stub::Ack, request, kCallTimeout);
      if (!status.ok()) {
        connection_->Log("acks were lost, so their messages will come again",
                         status.message());
      }
    }
    lock.lock();
    sent_ = covered;
    progress_.notify_all();
  }
}

}  // namespace sidehare::client
