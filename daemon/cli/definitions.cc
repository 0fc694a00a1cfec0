#include "daemon/cli/definitions.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "daemon/base/bom.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/cli/file_topology.h"
#include "daemon/cli/io.h"
#include "daemon/cli/needs.h"
#include "daemon/model/argument_names.h"
#include "sidehare/json.h"

namespace sidehare::cli {
namespace {

using nlohmann::json;
using Transports = std::vector<const TransportConfig*>;

bool ShareABroker(const TransportConfig& a, const TransportConfig& b) {
  const auto place = [](const BrokerAddress& address) {
    return std::pair(absl::AsciiStrToLower(address.host), address.port);
  };
  return std::ranges::find_first_of(a.connection.addresses,
                                    b.connection.addresses, {}, place,
                                    place) != a.connection.addresses.end();
}

absl::StatusOr<Transports> OnOneBroker(const Config& config,
                                       const std::string& wanted) {
  Transports all;
  std::vector<std::string> names;
  const TransportConfig* chosen = nullptr;
  for (const auto& [name, transport] : config.transports) {
    if (transport.kind != TransportKind::kAmqp) continue;
    all.push_back(&transport);
    names.push_back(Quoted(name));
    if (wanted.empty() || wanted == name) chosen = &transport;
  }
  if (all.empty()) {
    return absl::InvalidArgumentError(
        "the file has no AMQP transport, so it needs nothing of a broker");
  }
  const std::string mend =
      "; give --transport one of " + absl::StrJoin(names, ", ");
  if (chosen == nullptr) {
    return absl::InvalidArgumentError("the file has no AMQP transport " +
                                      Quoted(wanted) + mend);
  }
  const size_t elsewhere =
      std::erase_if(all, [&](const TransportConfig* other) {
        return !ShareABroker(*chosen, *other);
      });
  if (elsewhere > 0 && wanted.empty()) {
    return absl::InvalidArgumentError(
        "the file uses several brokers, and each has its own definitions" +
        mend);
  }
  return all;
}

absl::StatusOr<std::string> UserOf(const TransportConfig& transport,
                                   const BrokerAddress& address) {
  const ConnectionConfig& connection = transport.connection;
  const auto unknown = [&](absl::string_view why) {
    return absl::InvalidArgumentError(
        absl::StrCat("the user of transport ", Quoted(transport.name),
                     " is not known: ", why, "; name it with --user"));
  };
  if (connection.external_auth) return unknown("its certificate decides");
  if (connection.username_file.empty()) return address.username;
  const absl::StatusOr<std::string> text = ReadAll(connection.username_file);
  if (!text.ok()) return unknown(text.status().message());
  return std::string(absl::StripAsciiWhitespace(WithoutBom(*text)));
}

v1::Topology EventBindings(const ReactiveCommonsConfig& config,
                           const std::vector<std::string>& names) {
  v1::Topology topology =
      ListenTopology(config, v1::PATTERN_KIND_EVENT,
                     PatternQueueName(config, v1::PATTERN_KIND_EVENT), names);
  NormalizeTopology(/*auto_setup=*/true, topology);
  return topology;
}

class Document {
 public:
  void Add(const std::string& vhost, const v1::Topology& topology,
           bool transport_auto_setup) {
    Append("vhosts", {{"name", vhost}}, vhost);
    // `auto_setup: false` on one entry says that it is someone else's, and then
    // the file need not know how it is declared.
    const auto is_ours = [&](const auto& entry) {
      return entry.auto_setup() || !transport_auto_setup;
    };
    for (const v1::Exchange& exchange : topology.exchanges()) {
      if (!is_ours(exchange)) continue;
      AddBindings(vhost, exchange, "exchange");
      if (exchange.name().starts_with("amq.")) continue;
      json entry = Common(vhost, exchange);
      entry["type"] = exchange.type();
      entry["durable"] = !exchange.has_durable() || exchange.durable();
      entry["internal"] = exchange.internal();
      Append("exchanges", std::move(entry), {vhost, exchange.name()});
    }
    for (const v1::Queue& queue : topology.queues()) {
      if (!is_ours(queue) || queue.exclusive()) continue;
      AddBindings(vhost, queue, "queue");
      json entry = Common(vhost, queue);
      entry["durable"] = !queue.has_durable() || queue.durable();
      if (!queue.type().empty()) entry["arguments"][kQueueType] = queue.type();
      Append("queues", std::move(entry), {vhost, queue.name()});
    }
  }

  void Add(const std::string& vhost, const std::string& user,
           const Permissions& permissions) {
    json_["permissions"].push_back(
        {{"user", user},
         {"vhost", vhost},
         {"configure", permissions.configure.ToRegex()},
         {"write", permissions.write.ToRegex()},
         {"read", permissions.read.ToRegex()}});
    notes_.insert(absl::StrCat(
        "user ", Quoted(user),
        " must exist before the import, which replaces its permissions in ",
        "virtual host ", Quoted(vhost)));
  }

  void AddNote(std::string note) { notes_.insert(std::move(note)); }

  Definitions Finish() {
    for (const json& binding : json_["bindings"]) {
      const std::string source = binding["source"];
      if (!source.starts_with("amq.") &&
          !seen_["exchanges"].contains(json{binding["vhost"], source})) {
        notes_.insert(
            absl::StrCat("exchange ", Quoted(source),
                         " must exist before the import, which binds to it"));
      }
    }
    return {.json = PrintableLines(json_.dump(2)) + "\n",
            .notes = {notes_.begin(), notes_.end()}};
  }

 private:
  template <typename Entry>
  static json Common(const std::string& vhost, const Entry& entry) {
    return {{"vhost", vhost},
            {"name", entry.name()},
            {"auto_delete", entry.auto_delete()},
            {"arguments", client::TableToJson(entry.arguments())}};
  }

  template <typename Destination>
  void AddBindings(const std::string& vhost, const Destination& destination,
                   const char* type) {
    for (const v1::Binding& binding : destination.bindings()) {
      const json entry = {
          {"vhost", vhost},
          {"source", binding.exchange()},
          {"destination", destination.name()},
          {"destination_type", type},
          {"routing_key", binding.key()},
          {"arguments", client::TableToJson(binding.arguments())}};
      Append("bindings", entry, entry);
    }
  }

  // Transports that share a virtual host also share its helper queues.
  void Append(const std::string& section, json entry, json identity) {
    if (seen_[section].insert(std::move(identity)).second) {
      json_[section].push_back(std::move(entry));
    }
  }

  json json_ = {{"vhosts", json::array()},
                {"permissions", json::array()},
                {"exchanges", json::array()},
                {"queues", json::array()},
                {"bindings", json::array()}};
  std::map<std::string, std::set<json>> seen_;
  std::set<std::string> notes_;
};

}  // namespace

absl::StatusOr<Definitions> BuildDefinitions(
    const Config& config, const DefinitionsOptions& options) {
  ASSIGN_OR_RETURN(const Transports transports,
                   OnOneBroker(config, options.transport));
  if (!options.events.empty() &&
      std::ranges::none_of(transports, [&](const TransportConfig* transport) {
        return CarriesPatterns(config, *transport);
      })) {
    return absl::InvalidArgumentError(
        "--event needs a reactive_commons section that uses this broker");
  }
  Document document;
  // By virtual host and user.
  std::map<std::pair<std::string, std::string>, Permissions> permissions;
  for (const TransportConfig* transport : transports) {
    v1::Topology topology = NeededTopology(config, *transport);
    if (CarriesPatterns(config, *transport)) {
      topology.MergeFrom(
          EventBindings(*config.reactive_commons, options.events));
      if (!transport->auto_setup && options.events.empty()) {
        document.AddNote(
            "with auto_setup off the daemon binds no events; give --event for "
            "each one that the application listens for");
      }
    }
    for (const BrokerAddress& address : transport->connection.addresses) {
      document.Add(address.vhost, topology, transport->auto_setup);
      if (!options.permissions) continue;
      std::string user = options.user;
      if (user.empty()) {
        ASSIGN_OR_RETURN(user, UserOf(*transport, address));
      }
      AddNeededPermissions(config, *transport,
                           permissions[{address.vhost, ToUtf8(user)}]);
    }
  }
  for (const auto& [whose, needed] : permissions) {
    document.Add(whose.first, whose.second, needed);
  }
  return document.Finish();
}

}  // namespace sidehare::cli
