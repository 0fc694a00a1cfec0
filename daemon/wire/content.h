#ifndef SIDEHARE_DAEMON_WIRE_CONTENT_H_
#define SIDEHARE_DAEMON_WIRE_CONTENT_H_

#include <cstddef>
#include <string>

namespace sidehare {

// A message as AMQP carries it. Every transport moves messages in this form, so
// that a copy is made from the very bytes that arrived.
struct Content {
  size_t size() const { return properties.size() + body.size(); }

  // A content header's payload after the body size: the flags, then the values.
  std::string properties;
  std::string body;
};

// RabbitMQ's default and largest frame.
inline constexpr size_t kMaxFrameBytes = 131072;
// What a frame leaves for properties, after its own 8 bytes and the
// header's 12.
inline constexpr size_t kMaxPropertiesBytes = kMaxFrameBytes - 20;

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_WIRE_CONTENT_H_
