#ifndef SIDEHARE_DAEMON_WIRE_FIELD_TABLE_H_
#define SIDEHARE_DAEMON_WIRE_FIELD_TABLE_H_

#include "absl/status/status.h"
#include "daemon/model/topology.h"
#include "daemon/wire/rabbitmq_c.h"

namespace sidehare {

// For the codec. `fields` must have passed ValidateArguments. The result points
// into `fields` and `pool`.
amqp_table_t ToFieldTable(const Arguments& fields, Pool& pool);

// The reverse, with the conversions that message.proto describes.
absl::Status FromFieldTable(const amqp_table_t& table, Arguments& fields);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_WIRE_FIELD_TABLE_H_
