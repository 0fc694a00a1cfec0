#ifndef SIDEHARE_DAEMON_TRANSPORT_MEMORY_MEMORY_TRANSPORT_H_
#define SIDEHARE_DAEMON_TRANSPORT_MEMORY_MEMORY_TRANSPORT_H_

#include <memory>

#include "daemon/base/byte_budget.h"
#include "daemon/base/event_loop.h"
#include "daemon/config/config.h"
#include "daemon/transport/transport.h"

namespace sidehare {

// Exchanges and queues inside the daemon, with RabbitMQ's routing and settling.
// Its queues hold at most `max_stored_bytes` together; past that a publish
// fails with RESOURCE_EXHAUSTED. `loop` and `unsettled` must outlive it.
//
// Moves are not refused for that bound: a dead letter, and a copy of a delivery
// that is still unsettled, which is known by its message id.
//
// If `config` has no topology, a queue is made when it is first subscribed to,
// or published to through the default exchange. No publish makes a generated or
// helper queue.
std::unique_ptr<Transport> NewMemoryTransport(EventLoop& loop,
                                              const TransportConfig& config,
                                              size_t max_stored_bytes,
                                              ByteBudget& unsettled);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_TRANSPORT_MEMORY_MEMORY_TRANSPORT_H_
