#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_CONFIRM_LEDGER_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_CONFIRM_LEDGER_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "daemon/transport/transport.h"

namespace sidehare::amqp {

struct PendingPublish {
  Publication publication;
  // Null once the caller has had its answer.
  Done done;
  // The broker may have it.
  bool sent = false;
  bool returned = false;
  // It was unconfirmed when a channel closed, and may be the cause.
  bool suspect = false;
  // Topology has been declared again for its sake.
  bool repaired = false;
};

using PendingPublishes = std::vector<std::unique_ptr<PendingPublish>>;

// Matches the broker's confirms and returns to the publishes of one channel.
// Does no I/O and runs no callbacks.
class ConfirmLedger {
 public:
  // Records the channel's next publish.
  void Add(std::unique_ptr<PendingPublish> publish);

  // Removes, oldest first, what an ack or nack covers: `sequence` alone or,
  // with `multiple`, all that is still open up to it.
  [[nodiscard]] PendingPublishes Take(uint64_t sequence, bool multiple);

  // Removes all, and counts from 1 again, as a new channel does.
  [[nodiscard]] PendingPublishes TakeAll();

  // A return carries no number, but returns keep the order of the publishes.
  void MarkReturned(const Inbound& returned);

  size_t size() const { return open_; }

  template <typename Visitor>
  void ForEach(Visitor visit) {
    for (const auto& publish : publishes_) {
      if (publish != nullptr) visit(*publish);
    }
  }

 private:
  // Confirms come out of order, and leave null behind.
  std::deque<std::unique_ptr<PendingPublish>> publishes_;
  uint64_t first_ = 1;
  uint64_t last_returned_ = 0;
  size_t open_ = 0;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_CONFIRM_LEDGER_H_
