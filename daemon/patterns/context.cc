#include "daemon/patterns/context.h"

#include <utility>

#include "daemon/model/topology.h"

namespace sidehare {

v1::PublishRequest PatternContext::Addressed(v1::Message message,
                                             const std::string& exchange,
                                             std::string routing_key) const {
  v1::PublishRequest request;
  *request.mutable_message() = std::move(message);
  request.set_transport(config.transport);
  request.set_bus(config.bus);
  request.set_exchange(exchange);
  request.set_routing_key(std::move(routing_key));
  request.set_allow_unroutable(true);
  return request;
}

v1::Topology PatternContext::Normalized(v1::Topology topology) const {
  NormalizeTopology(endpoint.config.auto_setup, topology);
  return topology;
}

}  // namespace sidehare
