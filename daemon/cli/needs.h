#ifndef SIDEHARE_DAEMON_CLI_NEEDS_H_
#define SIDEHARE_DAEMON_CLI_NEEDS_H_

#include <set>
#include <string>

#include "absl/strings/string_view.h"
#include "daemon/config/config.h"
#include "sidehare/v1/topology.pb.h"

// What a daemon needs of its broker.
namespace sidehare::cli {

// The names that one of RabbitMQ's three permissions covers.
class Names {
 public:
  // An empty name is the default exchange.
  void Add(absl::string_view name);
  void AddPrefix(absl::string_view prefix);

  // Matches these and nothing else.
  std::string ToRegex() const;

 private:
  std::set<std::string> alternatives_;
};

struct Permissions {
  Names configure;
  Names write;
  Names read;
};

// The file's topology and every helper queue.
v1::Topology NeededTopology(const Config& config,
                            const TransportConfig& transport);

// Adds the least with which the daemon can declare what it is to declare,
// publish to the file's exchanges, consume from its queues, and retry, park and
// reply.
void AddNeededPermissions(const Config& config,
                          const TransportConfig& transport,
                          Permissions& permissions);

}  // namespace sidehare::cli

#endif  // SIDEHARE_DAEMON_CLI_NEEDS_H_
