#ifndef SIDEHARE_DAEMON_CLI_FILE_TOPOLOGY_H_
#define SIDEHARE_DAEMON_CLI_FILE_TOPOLOGY_H_

#include <string>

#include "daemon/config/config.h"
#include "daemon/model/argument_names.h"
#include "daemon/model/topology.h"
#include "daemon/patterns/topology.h"

namespace sidehare::cli {

inline bool CarriesPatterns(const Config& config,
                            const TransportConfig& transport) {
  return config.reactive_commons &&
         config.reactive_commons->transport == transport.name;
}

// What the file gives a transport, its `reactive_commons` section included.
inline v1::Topology FileTopology(const Config& config,
                                 const TransportConfig& transport) {
  v1::Topology topology = transport.topology;
  if (CarriesPatterns(config, transport)) {
    v1::Topology patterns = PatternTopology(*config.reactive_commons);
    NormalizeTopology(transport.auto_setup, patterns);
    topology.MergeFrom(patterns);
  }
  return topology;
}

// Null if it is not set.
inline const std::string* TextArgument(const Arguments& arguments,
                                       const std::string& name) {
  const auto found = arguments.find(name);
  return found == arguments.end() ? nullptr : &found->second.string_value();
}

}  // namespace sidehare::cli

#endif  // SIDEHARE_DAEMON_CLI_FILE_TOPOLOGY_H_
