#include "daemon/server/restart_settings.h"

#include "absl/strings/str_cat.h"

namespace sidehare {
namespace {

// Compares the members of one part of the configuration.
template <typename Part>
struct Keeper {
  template <typename Value>
  void operator()(absl::string_view key, Value Part::* member) const {
    if (running.*member == wanted.*member) return;
    wanted.*member = running.*member;
    changed.push_back(absl::StrCat(prefix, key));
  }

  std::string prefix;
  const Part& running;
  Part& wanted;
  std::vector<std::string>& changed;
};

void KeepServer(const Keeper<ServerConfig>& keep) {
  keep("listen", &ServerConfig::listen);
  keep("socket_mode", &ServerConfig::socket_mode);
  keep("tls", &ServerConfig::tls);
  keep("token_file", &ServerConfig::token_file);
  keep("http", &ServerConfig::http);
  keep("max_message_size", &ServerConfig::max_message_size);
  keep("max_buffered", &ServerConfig::max_buffered);
  keep("max_unsettled", &ServerConfig::max_unsettled);
}

void KeepConnection(const Keeper<ConnectionConfig>& keep) {
  keep("dsn (or its heartbeat or connect_timeout)",
       &ConnectionConfig::addresses);
  keep("options.reconnect", &ConnectionConfig::reconnect);
  keep("options.connection_name", &ConnectionConfig::name);
  keep("options.username_file", &ConnectionConfig::username_file);
  keep("options.password_file", &ConnectionConfig::password_file);
  keep("options.tls", &ConnectionConfig::tls);
  keep("options.auth", &ConnectionConfig::external_auth);
}

// Whether queues are made on first use is settled when the transport starts.
bool MakesQueuesOnFirstUse(const TransportConfig& transport) {
  return transport.kind == TransportKind::kMemory &&
         transport.topology.queues().empty() &&
         transport.topology.exchanges().empty();
}

}  // namespace

std::vector<std::string> KeepRestartSettings(const Config& running,
                                             Config& wanted) {
  std::vector<std::string> changed;
  const Keeper<Config> keep = {"", running, wanted, changed};
  keep("namespace", &Config::name_space);
  keep("reactive_commons", &Config::reactive_commons);
  KeepServer({"server.", running.server, wanted.server, changed});
  for (const auto& [name, before] : running.transports) {
    const std::string key = absl::StrCat("transports.", name);
    const auto [entry, removed] = wanted.transports.try_emplace(name, before);
    TransportConfig& after = entry->second;
    if (removed || after.kind != before.kind ||
        MakesQueuesOnFirstUse(after) != MakesQueuesOnFirstUse(before)) {
      after = before;
      changed.push_back(key);
      continue;
    }
    KeepConnection({key + ".", before.connection, after.connection, changed});
    const Keeper<TransportConfig> keep_option = {key + ".options.", before,
                                                 after, changed};
    keep_option("publish_timeout", &TransportConfig::publish_timeout);
    keep_option("consumer_pool_size", &TransportConfig::consumer_pool_size);
  }
  return changed;
}

}  // namespace sidehare
