#include "sidehare/message.h"

#include <google/protobuf/util/time_util.h>

#include <utility>

#include "src/text.h"

namespace sidehare::client {

using google::protobuf::util::TimeUtil;

v1::Message BytesMessage(std::string body) {
  v1::Message message;
  message.set_body(std::move(body));
  return message;
}

v1::Message TextMessage(std::string text) {
  v1::Message message = BytesMessage(std::move(text));
  message.set_content_type("text/plain");
  return message;
}

v1::PublishRequest OfType(std::string type, v1::Message message) {
  v1::PublishRequest request;
  message.set_type(std::move(type));
  *request.mutable_message() = std::move(message);
  return request;
}

v1::PublishRequest ToQueue(std::string queue, v1::Message message) {
  v1::PublishRequest request;
  request.set_queue(std::move(queue));
  *request.mutable_message() = std::move(message);
  return request;
}

v1::PublishRequest ToExchange(std::string exchange, std::string routing_key,
                              v1::Message message) {
  v1::PublishRequest request;
  request.set_exchange(std::move(exchange));
  request.set_routing_key(std::move(routing_key));
  *request.mutable_message() = std::move(message);
  return request;
}

v1::ConsumeRequest FromQueue(std::string queue) {
  v1::ConsumeRequest request;
  request.set_queue(std::move(queue));
  return request;
}

google::protobuf::Duration ToProto(std::chrono::nanoseconds duration) {
  return TimeUtil::NanosecondsToDuration(duration.count());
}

v1::Value ToValue(std::string text) {
  v1::Value value;
  if (IsText(text)) {
    value.set_string_value(std::move(text));
  } else {
    value.set_bytes_value(std::move(text));
  }
  return value;
}

v1::Value ToValue(std::chrono::system_clock::time_point time) {
  v1::Value value;
  *value.mutable_timestamp_value() =
      TimeUtil::TimeTToTimestamp(std::chrono::system_clock::to_time_t(time));
  return value;
}

}  // namespace sidehare::client
