#ifndef SIDEHARE_DAEMON_BUS_ENDPOINT_H_
#define SIDEHARE_DAEMON_BUS_ENDPOINT_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "daemon/bus/latency_histogram.h"
#include "daemon/config/config.h"
#include "daemon/transport/transport.h"

namespace sidehare {

class CopyStore;
class Relay;
class Requester;
class WorkPool;

// Totals since the daemon started.
struct Counters {
  // By absl::StatusCode.
  std::array<uint64_t, 17> publishes = {};
  LatencyHistogram confirm_latency;
  uint64_t delivered = 0;
  uint64_t acked = 0;
  uint64_t requeued = 0;
  uint64_t discarded = 0;
  uint64_t retried = 0;
  uint64_t parked = 0;
  uint64_t late_replies = 0;
};

// A transport, with what the bus keeps for it.
struct Endpoint {
  Endpoint();
  ~Endpoint();

  bool is_sync() const { return config.kind == TransportKind::kSync; }
  // Empty unless it is a broker.
  std::string vhost() const {
    const auto& addresses = config.connection.addresses;
    return config.kind == TransportKind::kAmqp ? addresses.front().vhost : "";
  }

  TransportConfig config;
  std::unique_ptr<Transport> transport;
  // These two are null for `sync`.
  std::unique_ptr<CopyStore> copies;
  std::unique_ptr<Relay> relay;
  // Made by the first request.
  std::unique_ptr<Requester> requester;
  // By queue, where `consumer_pool_size` is set.
  absl::flat_hash_map<std::string, std::weak_ptr<WorkPool>> pools;

  Counters counters;
  // Applications' publishes that wait for a confirm.
  size_t unconfirmed = 0;
  size_t buffered_bytes = 0;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_ENDPOINT_H_
