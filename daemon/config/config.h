#ifndef SIDEHARE_DAEMON_CONFIG_CONFIG_H_
#define SIDEHARE_DAEMON_CONFIG_CONFIG_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "daemon/base/log.h"
#include "daemon/base/time.h"
#include "daemon/model/backoff.h"
#include "sidehare/v1/topology.pb.h"

// The checked configuration. config/reference.yaml explains each key. Relative
// paths have been resolved against the file's folder, and every name that
// refers to a transport, bus or middleware exists.
namespace sidehare {

inline constexpr absl::string_view kSyncTransport = "sync";
inline constexpr uint32_t kDefaultPrefetch = 250;
inline constexpr uint32_t kMaxPrefetch = 65535;
// RabbitMQ's default `consumer_timeout`.
inline constexpr Duration kBrokerConsumerTimeout = std::chrono::minutes(30);

struct ServerTls {
  bool operator==(const ServerTls&) const = default;

  std::string cert_file;
  std::string key_file;
  std::string client_ca_file;
};

struct ServerConfig {
  bool operator==(const ServerConfig&) const = default;

  // "unix:PATH" or "HOST:PORT"; at least one.
  std::vector<std::string> listen;
  uint32_t socket_mode = 0660;
  std::optional<ServerTls> tls;
  std::string token_file;
  std::string http;
  size_t max_message_size = size_t{16} << 20;
  size_t max_buffered = size_t{256} << 20;
  size_t max_unsettled = size_t{256} << 20;
  Duration shutdown_timeout = std::chrono::seconds(30);
};

struct LogConfig {
  LogLevel level = LogLevel::kInfo;
  LogFormat format = LogFormat::kText;
};

struct RetryStrategy {
  uint32_t max_retries = 3;
  Backoff backoff;
  bool discard_when_exhausted = false;
};

struct QueueSettings {
  // 0 if not configured.
  uint32_t prefetch = 0;
  Duration ack_timeout = std::chrono::minutes(25);
  RetryStrategy retry;
};

// One host of a DSN.
struct BrokerAddress {
  bool operator==(const BrokerAddress&) const = default;

  // Such as "amqp://localhost:5672/%2f": never with credentials.
  std::string ToString() const;

  bool tls = false;
  // A name, or an address without brackets.
  std::string host = "localhost";
  uint16_t port = 5672;
  std::string vhost = "/";
  std::string username = "guest";
  std::string password = "guest";
  // From the URI's parameters, else from the options. 0 turns heartbeats off.
  Duration heartbeat = std::chrono::seconds(10);
  Duration connect_timeout = std::chrono::seconds(10);
};

struct BrokerTls {
  bool operator==(const BrokerTls&) const = default;

  // If empty: the system's CAs.
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
  // If empty: the host.
  std::string server_name;
};

struct ConnectionConfig {
  bool operator==(const ConnectionConfig&) const = default;

  std::vector<BrokerAddress> addresses;
  Backoff reconnect = {.max_delay = std::chrono::seconds(30)};
  std::string name;
  // If set, these replace the DSN's.
  std::string username_file;
  std::string password_file;
  BrokerTls tls;
  bool external_auth = false;
};

enum class TransportKind : uint8_t { kAmqp, kMemory, kSync };

struct TransportConfig {
  // The queue's own settings, or `defaults` for one that the file lacks.
  const QueueSettings& SettingsFor(absl::string_view queue) const;

  std::string name;
  TransportKind kind = TransportKind::kAmqp;
  ConnectionConfig connection;
  bool auto_setup = true;
  // 0 for no limit.
  uint32_t consumer_pool_size = 0;
  Duration publish_timeout = std::chrono::seconds(30);
  Duration reply_timeout = std::chrono::seconds(15);
  // Where publishes go by default; empty for AMQP's default exchange.
  std::string default_exchange;
  // Normalized and valid, with `binding_keys` turned into bindings.
  v1::Topology topology;
  // For each exchange of the file that sets it.
  std::map<std::string, bool, std::less<>> allow_unroutable;
  QueueSettings defaults;
  // For each queue of the file, with `defaults` merged in.
  std::map<std::string, QueueSettings, std::less<>> queues;
};

struct RemoteMiddlewareConfig {
  bool operator==(const RemoteMiddlewareConfig&) const = default;

  std::string address;
  Duration timeout = std::chrono::seconds(1);
};

struct MiddlewareConfig {
  bool operator==(const MiddlewareConfig&) const = default;

  // Message type to the path of its JSON Schema.
  std::map<std::string, std::string> schemas;
  std::map<std::string, RemoteMiddlewareConfig> remote;
};

struct ReactiveCommonsConfig {
  bool operator==(const ReactiveCommonsConfig&) const = default;

  std::string app_name;
  // Never empty.
  std::string transport;
  std::string bus;
  std::string domain_events_exchange = "domainEvents";
  std::string direct_messages_exchange = "directMessages";
  std::string global_reply_exchange = "globalReply";
  // 0 if not configured.
  uint32_t prefetch = 0;
  Duration reply_timeout = std::chrono::seconds(15);
  Duration unhandled_timeout = std::chrono::hours(1);
  bool persistent_events = true;
  bool persistent_commands = true;
  bool persistent_queries = false;
  bool dlq_retry = false;
  Duration retry_delay = std::chrono::seconds(1);
  std::string queue_type;
  // 0 for no limit.
  int64_t max_event_bytes = 0;
  int64_t max_command_bytes = 0;
  int64_t max_query_bytes = 0;
  bool delayed_commands = false;
  uint32_t max_retries = 10;
};

struct Config {
  std::string name_space = "sidehare";
  ServerConfig server;
  LogConfig log;
  // At least one. `sync` is not among them.
  std::map<std::string, TransportConfig, std::less<>> transports;
  // Empty if there are several and the file names none.
  std::string default_transport;
  // Message type or topic pattern, to a transport or `sync`.
  std::map<std::string, std::string> routing;
  // Has no queue, or one. The one is a quorum queue with no delivery limit to
  // speak of, unless the file gives it another type.
  std::string failure_transport;
  // Each bus's middleware, in order. `default_bus` is always among them.
  std::map<std::string, std::vector<std::string>> buses;
  std::string default_bus = "default";
  MiddlewareConfig middleware;
  std::optional<ReactiveCommonsConfig> reactive_commons;
  // What is allowed but needs attention, each as "FILE:LINE: KEY: text".
  std::vector<std::string> warnings;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_CONFIG_CONFIG_H_
