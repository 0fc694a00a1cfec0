#ifndef SIDEHARE_MESSAGE_H_
#define SIDEHARE_MESSAGE_H_

#include <chrono>
#include <concepts>
#include <cstdint>
#include <string>

#include "sidehare/v1/messaging.pb.h"

// Short ways to fill in the API's messages. JSON is in sidehare/json.h.
namespace sidehare::client {

v1::Message BytesMessage(std::string body);
// `text` is UTF-8.
v1::Message TextMessage(std::string text);

// The daemon's `routing` decides where it goes.
v1::PublishRequest OfType(std::string type, v1::Message message);
v1::PublishRequest ToQueue(std::string queue, v1::Message message);
v1::PublishRequest ToExchange(std::string exchange, std::string routing_key,
                              v1::Message message);

v1::ConsumeRequest FromQueue(std::string queue);

google::protobuf::Duration ToProto(std::chrono::nanoseconds duration);

// Text that is not UTF-8 becomes bytes.
v1::Value ToValue(std::string text);
v1::Value ToValue(std::chrono::system_clock::time_point time);
inline v1::Value ToValue(v1::Value value) { return value; }

template <typename Number>
  requires std::integral<Number> || std::floating_point<Number>
v1::Value ToValue(Number number) {
  v1::Value value;
  if constexpr (std::same_as<Number, bool>) {
    value.set_bool_value(number);
  } else if constexpr (std::integral<Number>) {
    value.set_int_value(static_cast<int64_t>(number));
  } else {
    value.set_double_value(number);
  }
  return value;
}

template <typename T>
void SetHeader(v1::Message& message, const std::string& name, T value) {
  (*message.mutable_headers())[name] = ToValue(std::move(value));
}

}  // namespace sidehare::client

#endif  // SIDEHARE_MESSAGE_H_
