#include "daemon/transport/amqp/ack_window.h"

#include <algorithm>

namespace sidehare::amqp {

bool AckWindow::Ack(uint64_t tag) {
  if (open_.erase(tag) == 0) return false;
  acked_.push_back(tag);
  return true;
}

std::vector<AckWindow::Frame> AckWindow::TakeAcks() {
  const uint64_t lowest_open = open_.empty() ? UINT64_MAX : *open_.begin();
  std::vector<Frame> frames;
  uint64_t through = 0;
  for (const uint64_t tag : acked_) {
    if (tag < lowest_open) {
      through = std::max(through, tag);
    } else {
      frames.push_back({tag, false});
    }
  }
  if (through != 0) frames.insert(frames.begin(), {through, true});
  acked_.clear();
  return frames;
}

}  // namespace sidehare::amqp
