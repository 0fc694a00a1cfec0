#include <utility>

#include "sidehare/consumer.h"
#include "sidehare/message.h"
#include "src/settler.h"
#include "src/text.h"

namespace sidehare::client {
namespace {

// An exception's text can be of any length, and the daemon keeps less.
constexpr size_t kMaxReasonBytes = size_t{64} << 10;

std::string Reason(absl::string_view text) {
  return AsText(text.substr(0, kMaxReasonBytes));
}

v1::NackRequest Nack(v1::NackAction action, absl::string_view reason = {}) {
  v1::NackRequest request;
  request.set_action(action);
  request.set_reason(Reason(reason));
  return request;
}

}  // namespace

Outcome Outcome::Retry(const std::string& reason,
                       std::optional<Duration> delay) {
  v1::NackRequest request = Nack(v1::NACK_ACTION_RETRY, reason);
  if (delay) *request.mutable_delay() = ToProto(*delay);
  return Outcome(std::move(request));
}

Outcome Outcome::Requeue() { return Outcome(Nack(v1::NACK_ACTION_REQUEUE)); }

Outcome Outcome::Park(const std::string& reason) {
  return Outcome(Nack(v1::NACK_ACTION_PARK, reason));
}

Outcome Outcome::Discard() { return Outcome(Nack(v1::NACK_ACTION_DISCARD)); }

Outcome Outcome::Reply(v1::Message reply) {
  v1::ReplyRequest request;
  *request.mutable_message() = std::move(reply);
  return Outcome(std::move(request));
}

Outcome Outcome::ReplyError(const std::string& error) {
  v1::ReplyRequest request;
  request.set_error(Reason(error));
  return Outcome(std::move(request));
}

Outcome::Outcome(const absl::Status& status) {
  if (!status.ok()) call_ = Nack(v1::NACK_ACTION_RETRY, status.message());
}

Receipt& Receipt::operator=(Receipt&& other) noexcept {
  Receipt incoming(std::move(other));
  std::swap(origin_, incoming.origin_);
  std::swap(delivery_id_, incoming.delivery_id_);
  return *this;
}

Receipt::~Receipt() {
  // If this fails, the end of the stream requeues it.
  if (origin_) Settle(Outcome::Requeue()).IgnoreError();
}

void Receipt::Ack() {
  if (!origin_) return;
  origin_->settler->acks().Add(origin_->consumer_id, delivery_id_);
  origin_.reset();
}

absl::Status Receipt::Settle(const Outcome& outcome) {
  if (!origin_) return absl::OkStatus();
  absl::Status status;
  if (const auto* nack = std::get_if<v1::NackRequest>(&outcome.call())) {
    v1::NackRequest request = *nack;
    request.set_consumer_id(origin_->consumer_id);
    request.add_delivery_ids(delivery_id_);
    status = origin_->settler->Send(request);
  } else if (const auto* reply =
                 std::get_if<v1::ReplyRequest>(&outcome.call())) {
    v1::ReplyRequest request = *reply;
    request.set_consumer_id(origin_->consumer_id);
    request.set_delivery_id(delivery_id_);
    status = origin_->settler->Send(request);
  } else {
    Ack();
  }
  if (status.ok()) origin_.reset();
  return status;
}

}  // namespace sidehare::client
