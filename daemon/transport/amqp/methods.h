#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_METHODS_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_METHODS_H_

#include <cstdint>

#include "absl/strings/string_view.h"
#include "daemon/model/topology.h"
#include "daemon/transport/amqp/frames.h"

// The AMQP methods that are not on the message path, ready to send.
namespace sidehare::amqp {

Method DeclareExchange(const v1::Exchange& exchange);
Method CheckExchange(absl::string_view name);
Method DeleteExchange(absl::string_view name, bool force);

Method DeclareQueue(const v1::Queue& queue);
Method CheckQueue(absl::string_view name);
Method DeleteQueue(absl::string_view name);
Method PurgeQueue(absl::string_view name);

Method BindQueue(absl::string_view queue, const v1::Binding& binding);
Method UnbindQueue(absl::string_view queue, const v1::Binding& binding);
Method BindExchange(absl::string_view exchange, const v1::Binding& binding);
Method UnbindExchange(absl::string_view exchange, const v1::Binding& binding);

Method SelectConfirms();
Method SetPrefetch(uint32_t prefetch);
Method Consume(absl::string_view queue, absl::string_view tag, bool no_ack,
               bool exclusive, const Arguments& arguments);
Method CancelConsumer(absl::string_view tag);

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_METHODS_H_
