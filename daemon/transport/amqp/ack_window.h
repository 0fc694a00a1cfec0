#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_ACK_WINDOW_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_ACK_WINDOW_H_

#include <cstdint>
#include <vector>

#include "absl/container/btree_set.h"

namespace sidehare::amqp {

// The unsettled delivery tags of one channel. It turns acks into as few
// cumulative ones as it safely can, and keeps an unknown or repeated tag, which
// would close the channel, from the broker. Does no I/O.
class AckWindow {
 public:
  struct Frame {
    bool operator==(const Frame&) const = default;
    uint64_t tag;
    bool multiple;
  };

  // Tags arrive in rising order.
  void Add(uint64_t tag) { open_.insert(open_.end(), tag); }

  // Both return false, and do nothing, for a tag that is not open. The caller
  // of Reject must send its nack before the next TakeAcks.
  bool Ack(uint64_t tag);
  bool Reject(uint64_t tag) { return open_.erase(tag) != 0; }

  // The frames that stand for the acks since the last call.
  [[nodiscard]] std::vector<Frame> TakeAcks();

  size_t size() const { return open_.size(); }

 private:
  absl::btree_set<uint64_t> open_;
  std::vector<uint64_t> acked_;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_ACK_WINDOW_H_
