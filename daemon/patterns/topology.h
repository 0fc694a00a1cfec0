#ifndef SIDEHARE_DAEMON_PATTERNS_TOPOLOGY_H_
#define SIDEHARE_DAEMON_PATTERNS_TOPOLOGY_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "daemon/config/config.h"
#include "sidehare/v1/patterns.pb.h"
#include "sidehare/v1/topology.pb.h"

// The exchanges and queues of a Reactive Commons application, argument for
// argument as the Java and Go libraries declare them. Results are not yet
// normalized: pass them to NormalizeTopology with the transport's `auto_setup`.
namespace sidehare {

// All that outlives a daemon, once the application has listened for events,
// commands and queries. Bindings for event names come from Listen calls, and so
// are not in it.
v1::Topology PatternTopology(const ReactiveCommonsConfig& config);

// The three exchanges that senders need.
v1::Topology PatternExchanges(const ReactiveCommonsConfig& config);

// The queue from which this application takes `kind`. For notifications it is
// private, and has a new name on each call.
std::string PatternQueueName(const ReactiveCommonsConfig& config,
                             v1::PatternKind kind);

// What listening on `queue` for these names needs. `queue` comes first.
v1::Topology ListenTopology(const ReactiveCommonsConfig& config,
                            v1::PatternKind kind, const std::string& queue,
                            const std::vector<std::string>& names);

// A private queue for replies, bound by its name: the prefix and a NewShortId.
std::string ReplyQueuePrefix(const ReactiveCommonsConfig& config);
v1::Topology ReplyTopology(const ReactiveCommonsConfig& config,
                           const std::string& queue);

// Routes any key to this application's event queue, and to no other.
std::string EventReturnExchange(const ReactiveCommonsConfig& config);

// The routing key of queries for the application `target`.
std::string QueryKey(absl::string_view target);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_PATTERNS_TOPOLOGY_H_
