#ifndef SIDEHARE_DAEMON_PATTERNS_CONTEXT_H_
#define SIDEHARE_DAEMON_PATTERNS_CONTEXT_H_

#include <string>

#include "daemon/bus/bus.h"
#include "daemon/config/config.h"
#include "sidehare/v1/messaging.pb.h"

namespace sidehare {

// One application's settings, and the transport that it uses.
struct PatternContext {
  // A publish on the application's transport and bus, which may be unroutable.
  v1::PublishRequest Addressed(v1::Message message, const std::string& exchange,
                               std::string routing_key) const;
  v1::Topology Normalized(v1::Topology topology) const;

  Bus& bus;
  Endpoint& endpoint;
  const ReactiveCommonsConfig config;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_PATTERNS_CONTEXT_H_
