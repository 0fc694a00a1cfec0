#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_STREAM_POSITION_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_STREAM_POSITION_H_

#include <cstdint>
#include <optional>

#include "absl/container/btree_map.h"
#include "absl/strings/string_view.h"
#include "daemon/model/topology.h"

namespace sidehare::amqp {

inline constexpr char kStreamOffset[] = "x-stream-offset";

// Where a stream queue's consumer must resume: the broker does not remember.
class StreamPosition {
 public:
  // The offset that the broker has put in a delivery's headers, if any.
  static std::optional<int64_t> OffsetIn(absl::string_view properties);

  void OnLive();
  void OnDelivered(uint64_t tag, int64_t offset);
  void OnSettled(uint64_t tag) { unsettled_.erase(tag); }
  // The unsettled deliveries must come again.
  void Rewind();
  // The queue was deleted. Another of its name counts from 0, and is read
  // whole.
  void OnDeleted();

  // Makes the consumer's arguments begin after the last delivery.
  void Apply(Arguments& arguments) const;

 private:
  absl::btree_map<uint64_t, int64_t> unsettled_;
  std::optional<int64_t> next_;
  bool deleted_ = false;
  std::optional<int64_t> first_live_seconds_;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_STREAM_POSITION_H_
