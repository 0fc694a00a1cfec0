#ifndef SIDEHARE_DAEMON_BUS_SYNC_TRANSPORT_H_
#define SIDEHARE_DAEMON_BUS_SYNC_TRANSPORT_H_

#include <memory>

#include "daemon/base/byte_budget.h"
#include "daemon/base/event_loop.h"
#include "daemon/transport/transport.h"

namespace sidehare {

// Stores nothing: a publish goes to a local consumer, and is done when that one
// has settled it. A publication's `exchange` and a plan's `queue` are both the
// message type.
std::unique_ptr<Transport> NewSyncTransport(EventLoop& loop,
                                            ByteBudget& unsettled);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_SYNC_TRANSPORT_H_
