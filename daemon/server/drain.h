#ifndef SIDEHARE_DAEMON_SERVER_DRAIN_H_
#define SIDEHARE_DAEMON_SERVER_DRAIN_H_

#include <cstdint>

#include "daemon/base/event_loop.h"
#include "daemon/bus/bus.h"
#include "daemon/server/grpc_server.h"

namespace sidehare {

// A shutdown. Deliveries stop at once, but the application is finishing its
// work too, so all else is served until it has been quiet for a second or
// `shutdown_timeout` has passed. Then the transports and the listeners close.
class Drain {
 public:
  Drain(Bus& bus, GrpcServer& server, Task done);

 private:
  void Check();

  Bus& bus_;
  GrpcServer& server_;
  Task done_;
  const TimePoint deadline_;
  uint64_t activity_;
  TimePoint quiet_since_ = Now();
  Timer timer_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_DRAIN_H_
