#ifndef SIDEHARE_DAEMON_BUS_STATUS_H_
#define SIDEHARE_DAEMON_BUS_STATUS_H_

#include "daemon/bus/bus.h"
#include "sidehare/v1/admin.pb.h"

namespace sidehare {

// `ready` and `transports`: all that a probe needs.
v1::GetStatusResponse DescribeTransports(const Bus& bus);

// With the version and the consumers too.
v1::GetStatusResponse DescribeBus(const Bus& bus);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_STATUS_H_
