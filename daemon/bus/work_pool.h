#ifndef SIDEHARE_DAEMON_BUS_WORK_POOL_H_
#define SIDEHARE_DAEMON_BUS_WORK_POOL_H_

#include <cstddef>
#include <deque>

#include "daemon/base/event_loop.h"

namespace sidehare {

// Limits how many of one queue's deliveries are in work at once, over all its
// streams, which take turns.
class WorkPool {
 public:
  explicit WorkPool(size_t size) : free_(size) {}

  // Grants up to `wanted` places. A taker that gets fewer waits in line, and is
  // scheduled when its turn comes; it must then ask again. Asking for none
  // leaves the line, as a taker must before it is destroyed.
  size_t Take(DeferredTask& taker, size_t wanted);
  void Give(size_t places);

 private:
  void WakeFirst();

  size_t free_;
  std::deque<DeferredTask*> line_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_WORK_POOL_H_
