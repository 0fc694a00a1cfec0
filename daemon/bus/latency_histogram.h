#ifndef SIDEHARE_DAEMON_BUS_LATENCY_HISTOGRAM_H_
#define SIDEHARE_DAEMON_BUS_LATENCY_HISTOGRAM_H_

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "daemon/base/time.h"

namespace sidehare {

// Plain counts, so that a message pays two additions and no lock.
struct LatencyHistogram {
  // Each bucket's upper bound, in seconds. One more bucket takes the rest.
  static constexpr std::array kBounds = {0.0005, 0.001, 0.0025, 0.005, 0.01,
                                         0.025,  0.05,  0.1,    0.25,  0.5,
                                         1.0,    2.5,   5.0,    10.0,  30.0};

  // A latency with its bucket, to add for many messages.
  struct Sample {
    explicit Sample(Duration latency)
        : seconds(std::chrono::duration<double>(latency).count()),
          bucket(std::ranges::lower_bound(kBounds, seconds) - kBounds.begin()) {
    }

    double seconds;
    size_t bucket;
  };

  void Add(const Sample& sample) {
    ++counts[sample.bucket];
    total_seconds += sample.seconds;
  }

  std::array<uint64_t, kBounds.size() + 1> counts = {};
  double total_seconds = 0;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_LATENCY_HISTOGRAM_H_
