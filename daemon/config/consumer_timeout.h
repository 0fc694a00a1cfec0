#ifndef SIDEHARE_DAEMON_CONFIG_CONSUMER_TIMEOUT_H_
#define SIDEHARE_DAEMON_CONFIG_CONSUMER_TIMEOUT_H_

#include <chrono>

#include "daemon/base/time.h"

namespace sidehare {

inline constexpr char kConsumerTimeout[] = "x-consumer-timeout";

// How much longer than `ack_timeout` the broker must wait, for ours to come
// first: the broker looks only once a minute.
inline constexpr Duration kConsumerTimeoutMargin = std::chrono::minutes(5);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_CONFIG_CONSUMER_TIMEOUT_H_
