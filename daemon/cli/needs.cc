#include "daemon/cli/needs.h"

#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "daemon/bus/values.h"
#include "daemon/cli/file_topology.h"
#include "daemon/model/helper_queues.h"

namespace sidehare::cli {
namespace {

std::string RegexFor(absl::string_view name) {
  std::string regex;
  for (const char byte : name) {
    if (absl::ascii_ispunct(byte) && byte != '-' && byte != '_') regex += '\\';
    regex += byte;
  }
  return regex;
}

// Those that take what fails in `source`, unless a failure queue does.
std::vector<v1::Queue> ParkedQueues(const Config& config,
                                    const TransportConfig& source) {
  std::vector<v1::Queue> parked = {ParkedQueue(config.name_space)};
  const v1::Topology topology = FileTopology(config, source);
  // Nobody consumes the queues in which Reactive Commons messages only wait.
  std::set<std::string> consumed;
  for (const v1::Queue& queue : source.topology.queues()) {
    consumed.insert(queue.name());
  }
  if (CarriesPatterns(config, source)) {
    for (const v1::PatternKind kind :
         {v1::PATTERN_KIND_EVENT, v1::PATTERN_KIND_COMMAND,
          v1::PATTERN_KIND_QUERY}) {
      consumed.insert(PatternQueueName(*config.reactive_commons, kind));
    }
  }
  for (const v1::Queue& queue : topology.queues()) {
    if (consumed.contains(queue.name()) && !IsTemporary(queue) &&
        queue.type() != "stream") {
      parked.push_back(ParkedQueue(queue.name()));
    }
  }
  return parked;
}

std::vector<v1::Queue> ParkedQueuesOn(const Config& config,
                                      const TransportConfig& transport) {
  if (config.failure_transport.empty()) return ParkedQueues(config, transport);
  if (config.failure_transport != transport.name) return {};
  // Only what fails in a failure queue cannot be parked in it.
  if (const auto& queues = transport.topology.queues(); !queues.empty()) {
    return {ParkedQueue(queues[0].name())};
  }
  std::vector<v1::Queue> parked;
  for (const auto& [name, source] : config.transports) {
    for (v1::Queue& queue : ParkedQueues(config, source)) {
      parked.push_back(std::move(queue));
    }
  }
  return parked;
}

// RabbitMQ's access control guide says which permission each step takes.
template <typename Destination>
void AllowDeclaring(const Destination& destination,
                    const char* overflow_argument, Permissions& permissions) {
  if (!destination.auto_setup()) return;
  permissions.configure.Add(destination.name());
  if (const std::string* exchange =
          TextArgument(destination.arguments(), overflow_argument)) {
    permissions.read.Add(destination.name());
    permissions.write.Add(*exchange);
  }
  for (const v1::Binding& binding : destination.bindings()) {
    permissions.write.Add(destination.name());
    permissions.read.Add(binding.exchange());
  }
}

// Exclusive queues, which only the daemon can declare and bind.
void AllowPrivateQueues(absl::string_view prefix, Permissions& permissions) {
  permissions.configure.AddPrefix(prefix);
  permissions.write.AddPrefix(prefix);
  permissions.read.AddPrefix(prefix);
}

void AllowPatterns(const ReactiveCommonsConfig& config, bool auto_setup,
                   Permissions& permissions) {
  AllowPrivateQueues(config.app_name + ".notification.", permissions);
  AllowPrivateQueues(ReplyQueuePrefix(config), permissions);
  // Listen binds event names.
  if (auto_setup) {
    permissions.write.Add(PatternQueueName(config, v1::PATTERN_KIND_EVENT));
  }
}

}  // namespace

void Names::Add(absl::string_view name) {
  alternatives_.insert(RegexFor(name.empty() ? "amq.default" : name));
}

void Names::AddPrefix(absl::string_view prefix) {
  alternatives_.insert(RegexFor(prefix) + ".*");
}

std::string Names::ToRegex() const {
  return absl::StrCat("^(", absl::StrJoin(alternatives_, "|"), ")$");
}

v1::Topology NeededTopology(const Config& config,
                            const TransportConfig& transport) {
  v1::Topology topology = FileTopology(config, transport);
  std::vector<v1::Queue> helpers = ParkedQueuesOn(config, transport);
  helpers.push_back(DueQueue(config.name_space));
  for (const int64_t level : kWaitLevelsMs) {
    helpers.push_back(WaitQueue(config.name_space, level));
  }
  for (v1::Queue& queue : helpers) {
    queue.set_auto_setup(transport.auto_setup);
    *topology.add_queues() = std::move(queue);
  }
  return topology;
}

void AddNeededPermissions(const Config& config,
                          const TransportConfig& transport,
                          Permissions& permissions) {
  // Copies, replies and publishes to a queue all go through it.
  permissions.write.Add("");
  permissions.write.Add(transport.default_exchange);
  AllowPrivateQueues(kGeneratedQueuePrefix, permissions);
  // The transport makes and deletes this one after creating a quorum queue.
  if (transport.auto_setup) {
    permissions.configure.Add(ScratchQueue(config.name_space).name());
  }
  if (CarriesPatterns(config, transport)) {
    AllowPatterns(*config.reactive_commons, transport.auto_setup, permissions);
  }

  const v1::Topology topology = NeededTopology(config, transport);
  for (const v1::Exchange& exchange : topology.exchanges()) {
    AllowDeclaring(exchange, kAlternateExchange, permissions);
    if (!exchange.internal()) permissions.write.Add(exchange.name());
    // A consumer may bind a private queue to it.
    permissions.read.Add(exchange.name());
  }
  const std::string wait_prefix = config.name_space + ".wait.";
  for (const v1::Queue& queue : topology.queues()) {
    AllowDeclaring(queue, kDeadLetterExchange, permissions);
    // The broker empties the wait queues.
    if (!queue.name().starts_with(wait_prefix)) {
      permissions.read.Add(queue.name());
    }
  }
}

}  // namespace sidehare::cli
