#include "daemon/transport/amqp/channel.h"

#include <utility>

#include "daemon/base/status_macros.h"

namespace sidehare::amqp {
namespace {

// No RabbitMQ can be set to take more.
constexpr uint64_t kLargestBody = uint64_t{512} << 20;

template <typename Struct>
const Struct& As(const void* method) {
  return *static_cast<const Struct*>(method);
}

QueueCounts CountsIn(amqp_method_number_t id, const void* method) {
  switch (id) {
    case AMQP_QUEUE_DECLARE_OK_METHOD: {
      const auto& ok = As<amqp_queue_declare_ok_t>(method);
      return {ok.message_count, ok.consumer_count};
    }
    case AMQP_QUEUE_PURGE_OK_METHOD:
      return {As<amqp_queue_purge_ok_t>(method).message_count};
    case AMQP_QUEUE_DELETE_OK_METHOD:
      return {As<amqp_queue_delete_ok_t>(method).message_count};
    default:
      return {};
  }
}

absl::Status OutOfPlace() {
  return absl::UnavailableError("the broker sent content out of place");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Channel>> Channel::Open(Connection& connection,
                                                       Listener& listener) {
  std::unique_ptr<Channel> channel(new Channel(connection, listener));
  ASSIGN_OR_RETURN(channel->number_, connection.Attach(*channel));
  amqp_channel_open_t open = {};
  channel->Call(EncodeMethod(AMQP_CHANNEL_OPEN_METHOD, &open));
  return channel;
}

Channel::~Channel() {
  if (number_ != 0) connection_.Detach(number_);
}

void Channel::Call(const Method& method, Reply reply) {
  if (number_ == 0) return;
  replies_.push_back(std::move(reply));
  AppendMethod(number_, method, connection_.output());
}

void Channel::Publish(const Publication& publication) {
  amqp_basic_publish_t publish = {
      .exchange = AsBytes(publication.exchange),
      .routing_key = AsBytes(publication.routing_key),
      .mandatory = publication.mandatory};
  Send(AMQP_BASIC_PUBLISH_METHOD, &publish);
  AppendContent(number_, publication.content, connection_.frame_max(),
                connection_.output());
}

void Channel::Ack(uint64_t tag, bool multiple) {
  amqp_basic_ack_t ack = {.delivery_tag = tag, .multiple = multiple};
  Send(AMQP_BASIC_ACK_METHOD, &ack);
}

void Channel::Nack(uint64_t tag, bool requeue) {
  amqp_basic_nack_t nack = {.delivery_tag = tag, .requeue = requeue};
  Send(AMQP_BASIC_NACK_METHOD, &nack);
}

void Channel::Send(amqp_method_number_t id, void* method) {
  if (number_ == 0) return;
  AppendSmallMethod(number_, id, method, connection_.output());
}

void Channel::OnMethod(amqp_method_number_t id, const void* method) {
  switch (id) {
    case AMQP_BASIC_DELIVER_METHOD: {
      const auto& deliver = As<amqp_basic_deliver_t>(method);
      inbound_.tag = deliver.delivery_tag;
      inbound_.redelivered = deliver.redelivered != 0;
      return ExpectContent(deliver.exchange, deliver.routing_key);
    }
    case AMQP_BASIC_RETURN_METHOD: {
      const auto& returned = As<amqp_basic_return_t>(method);
      return ExpectContent(returned.exchange, returned.routing_key);
    }
    case AMQP_BASIC_ACK_METHOD: {
      const auto& ack = As<amqp_basic_ack_t>(method);
      return listener_.OnConfirm(ack.delivery_tag, ack.multiple != 0, true);
    }
    case AMQP_BASIC_NACK_METHOD: {
      const auto& nack = As<amqp_basic_nack_t>(method);
      return listener_.OnConfirm(nack.delivery_tag, nack.multiple != 0, false);
    }
    case AMQP_BASIC_CANCEL_METHOD:
      return listener_.OnConsumerCancelled();
    default: {
      if (replies_.empty()) return;
      Reply reply = std::move(replies_.front());
      replies_.pop_front();
      reply(CountsIn(id, method));
    }
  }
}

void Channel::ExpectContent(amqp_bytes_t exchange, amqp_bytes_t routing_key) {
  inbound_.exchange = std::string(AsView(exchange));
  inbound_.routing_key = std::string(AsView(routing_key));
  expecting_ = Expecting::kHeader;
}

absl::Status Channel::OnHeader(uint64_t body_size,
                               absl::string_view properties) {
  if (expecting_ != Expecting::kHeader || body_size > kLargestBody) {
    return OutOfPlace();
  }
  inbound_.content.properties.assign(properties.data(), properties.size());
  body_left_ = body_size;
  expecting_ = Expecting::kSkippedBody;
  if (listener_.Admit(inbound_, body_size)) {
    expecting_ = Expecting::kBody;
    inbound_.content.body.reserve(body_size);
  }
  return body_size == 0 ? OnBody({}) : absl::OkStatus();
}

absl::Status Channel::OnBody(absl::string_view part) {
  const bool keep = expecting_ == Expecting::kBody;
  if ((!keep && expecting_ != Expecting::kSkippedBody) ||
      part.size() > body_left_) {
    return OutOfPlace();
  }
  if (keep) inbound_.content.body.append(part.data(), part.size());
  body_left_ -= part.size();
  if (body_left_ == 0) {
    expecting_ = Expecting::kMethod;
    if (keep) listener_.OnContent(std::exchange(inbound_, {}));
  }
  return absl::OkStatus();
}

void Channel::OnClosed(absl::Status why) {
  number_ = 0;
  listener_.OnChannelClosed(std::move(why));
}

}  // namespace sidehare::amqp
