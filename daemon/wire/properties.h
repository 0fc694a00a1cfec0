#ifndef SIDEHARE_DAEMON_WIRE_PROPERTIES_H_
#define SIDEHARE_DAEMON_WIRE_PROPERTIES_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "sidehare/v1/message.pb.h"

namespace sidehare {

// Everything of `message` but its body, for Content::properties. Returns
// INVALID_ARGUMENT, naming the property and never its value, for all that would
// make a broker close a channel or a connection, except a foreign `user_id`.
absl::StatusOr<std::string> EncodeProperties(const v1::Message& message);

// The reverse, into an empty `message`. Safe on any bytes, and the result can
// always be serialized and then parsed by any protobuf client. Returns
// INVALID_ARGUMENT for what the API cannot express, such as headers nested more
// than 16 deep; `message` then holds all properties but the headers.
//
// A timestamp past the year 9999 is read as milliseconds, or else as micro- or
// nanoseconds, which is what its sender meant. An expiration that is not a
// number of milliseconds is left out.
absl::Status DecodeProperties(absl::string_view properties,
                              v1::Message& message);

// RabbitMQ closes the channel for a TTL of more than ten years.
inline constexpr int64_t kMaxTtlMillis = 315'360'000'000;

// The milliseconds in an `expiration` property, if they are a valid TTL.
std::optional<int64_t> ParseExpiration(absl::string_view expiration);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_WIRE_PROPERTIES_H_
