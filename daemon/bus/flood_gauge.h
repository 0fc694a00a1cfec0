#ifndef SIDEHARE_DAEMON_BUS_FLOOD_GAUGE_H_
#define SIDEHARE_DAEMON_BUS_FLOOD_GAUGE_H_

#include <algorithm>
#include <cstddef>

#include "daemon/base/time.h"

namespace sidehare {

// Tells when a consumer's deliveries come so fast that the next are worth
// waiting for: a response costs an application as much as fifty messages in it.
class FloodGauge {
 public:
  static constexpr Duration kLongestGap = std::chrono::milliseconds(3);

  void OnResponse(size_t deliveries, TimePoint now) {
    last_response_ = now;
    counted_ += deliveries;
    if (counted_ < kSampleSize) return;
    const bool fast = now - counting_since_ < kSampleTime;
    flooding_until_ = fast ? now + kSampleTime : TimePoint();
    counted_ = 0;
    counting_since_ = now;
  }

  // Until when the next response may wait for more; no later than `now`
  // outside a flood.
  TimePoint WaitUntil(TimePoint now) const {
    return now < flooding_until_ && now >= paused_until_
               ? last_response_ + kLongestGap
               : now;
  }

  // A wait has ended. If deliveries had stopped coming, their senders may be
  // waiting for answers, and more waits would slow them.
  void OnWaited(TimePoint last_arrival, TimePoint now) {
    if (now - last_arrival < kSilence) {
      pause_ = kShortestPause;
      return;
    }
    paused_until_ = now + pause_;
    pause_ = std::min(2 * pause_, kLongestPause);
  }

 private:
  // 20,000 a second.
  static constexpr size_t kSampleSize = 400;
  static constexpr Duration kSampleTime = std::chrono::milliseconds(20);
  static constexpr Duration kSilence = std::chrono::milliseconds(1);
  static constexpr Duration kShortestPause = std::chrono::milliseconds(4);
  static constexpr Duration kLongestPause = std::chrono::seconds(1);

  size_t counted_ = 0;
  TimePoint counting_since_;
  TimePoint flooding_until_;
  TimePoint last_response_;
  TimePoint paused_until_;
  Duration pause_ = kShortestPause;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_FLOOD_GAUGE_H_
