#include "daemon/bus/work_pool.h"

#include <algorithm>

namespace sidehare {

size_t WorkPool::Take(DeferredTask& taker, size_t wanted) {
  const bool its_turn = line_.empty() || line_.front() == &taker;
  const size_t granted = its_turn ? std::min(wanted, free_) : 0;
  free_ -= granted;
  if (granted > 0 || wanted == 0) std::erase(line_, &taker);
  if (granted < wanted && std::ranges::count(line_, &taker) == 0) {
    line_.push_back(&taker);
  }
  WakeFirst();
  return granted;
}

void WorkPool::Give(size_t places) {
  free_ += places;
  WakeFirst();
}

void WorkPool::WakeFirst() {
  if (free_ > 0 && !line_.empty()) line_.front()->Schedule();
}

}  // namespace sidehare
