#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_AMQP_TRANSPORT_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_AMQP_TRANSPORT_H_

#include <memory>

#include "daemon/base/byte_budget.h"
#include "daemon/base/event_loop.h"
#include "daemon/config/config.h"
#include "daemon/transport/transport.h"

namespace sidehare {

// A RabbitMQ node or cluster. Starts to connect at once, and never gives up.
// `loop` and `unsettled` must outlive it.
std::unique_ptr<Transport> NewAmqpTransport(EventLoop& loop,
                                            const TransportConfig& config,
                                            absl::string_view name_space,
                                            ByteBudget& unsettled);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_AMQP_TRANSPORT_H_
