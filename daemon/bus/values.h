#ifndef SIDEHARE_DAEMON_BUS_VALUES_H_
#define SIDEHARE_DAEMON_BUS_VALUES_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "daemon/base/time.h"
#include "daemon/middleware/chain.h"
#include "google/protobuf/duration.pb.h"

// Small things that several kinds of call take.
namespace sidehare {

// What the bus needs to know of the call that it serves.
struct Caller {
  TimePoint deadline = TimePoint::max();
  TraceContext trace;
  // What the open call costs `max_buffered`, charged with its first message.
  size_t bytes = 0;
};

// For the messages of a call that has any number of them, one after another.
inline Caller Uncharged(Caller caller) {
  caller.bytes = 0;
  return caller;
}

// From 0 to 30 days, else INVALID_ARGUMENT that names `field`.
absl::StatusOr<Duration> ReadDuration(absl::string_view field,
                                      const google::protobuf::Duration& value);

// A request's `max_response_bytes`, with 0 as gRPC's default.
absl::StatusOr<size_t> ReadMaxResponseBytes(uint32_t value);

// Larger responses only make the application wait for their first message.
inline constexpr size_t kResponseTargetBytes = size_t{1} << 20;

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_VALUES_H_
