#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "daemon/config/consumer_timeout.h"
#include "daemon/config/dsn.h"
#include "daemon/config/sections.h"

namespace sidehare {
namespace {

constexpr int kMaxMultiplier = 1000;

void ReadBackoff(Section& keys, Duration min_delay, Backoff& backoff) {
  keys.Key("delay", "The first wait.")
      .Time(backoff.delay, min_delay, kMaxDelay);
  keys.Key("multiplier", "Each wait is this many times the one before.")
      .Real(backoff.multiplier, 1, kMaxMultiplier);
  const Field max = keys.Key("max_delay", "The longest wait.");
  const bool chosen = max.Time(backoff.max_delay, min_delay, kMaxDelay);
  if (backoff.max_delay >= backoff.delay) return;
  if (chosen) {
    max.Error(absl::StrCat("is less than the delay of ",
                           FormatDuration(backoff.delay),
                           "; raise it, or lower `delay`"));
  }
  // An inherited limit must not cut short a delay that was asked for.
  backoff.max_delay = backoff.delay;
}

std::string DefaultConnectionName() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return absl::StrCat("sidehare@", host.data());
}

// Reads the keys that are about the connection to a broker.
class ConnectionReader {
 public:
  ConnectionReader(const Field& dsn, TransportConfig& transport)
      : dsn_(dsn), transport_(transport), connection_(transport.connection) {
    dsn.List([&](const Field& item) {
      if (std::string uri; item.Text(uri)) {
        absl::StripAsciiWhitespace(&uri);
        uris_.emplace_back(item, std::move(uri));
      }
    });
    if (dsn.node() != nullptr && !dsn.given()) {
      dsn.Error("has no value; write a URI such as amqp://localhost");
    }
    if (uris_.size() == 1 && uris_.front().second == kMemoryDsn) {
      transport.kind = TransportKind::kMemory;
      uris_.clear();
    }
  }

  void Read(Section& options) {
    ReadAddresses(ReadTimeouts(options));
    {
      Section keys(
          Key(options, "reconnect", "The waits between rounds of the hosts."));
      ReadBackoff(keys, kMinTimeout, connection_.reconnect);
    }
    if (!Key(options, "connection_name",
             "As the broker shows it. Default: sidehare@<host name>.")
             .Name(connection_.name)) {
      connection_.name = DefaultConnectionName();
    }
    ReadTls(Key(options, "tls", "For amqps://."));
    ReadCredentials(options);
  }

 private:
  // For the in-memory transport, reports the key and makes it absent.
  Field Key(Section& options, absl::string_view key,
            absl::string_view description) const {
    Field field = options.Key(key, description);
    if (transport_.kind == TransportKind::kAmqp || !field.given()) return field;
    field.Error("is for a broker, and this transport is in-memory; remove it");
    return field.Absent();
  }

  BrokerAddress ReadTimeouts(Section& options) const {
    BrokerAddress defaults;
    const Field heartbeat =
        Key(options, "heartbeat", "Whole seconds; 0 turns heartbeats off.");
    heartbeat.Time(defaults.heartbeat, Duration::zero(),
                   std::chrono::seconds(UINT16_MAX));
    if (defaults.heartbeat % std::chrono::seconds(1) != Duration::zero()) {
      heartbeat.Error("is not whole seconds, as AMQP needs; round it");
    }
    Key(options, "connect_timeout", "For connecting to one host.")
        .Time(defaults.connect_timeout, kMinTimeout, kMaxTimeout);
    return defaults;
  }

  void ReadAddresses(const BrokerAddress& defaults) {
    std::vector<BrokerAddress>& all = connection_.addresses;
    for (const auto& [field, uri] : uris_) {
      const auto addresses = ParseDsn(uri, defaults);
      if (!field.Check(addresses.status())) continue;
      all.insert(all.end(), addresses->begin(), addresses->end());
      if (all.size() > kMaxHosts) {
        return field.Error("has more than 64 hosts; list fewer");
      }
    }
    if (Uses(/*tls=*/true) && Uses(/*tls=*/false)) {
      dsn_.Error(
          "mixes amqp:// and amqps://, so a failover could drop TLS; use one "
          "of them");
    }
  }

  bool Uses(bool tls) const {
    return std::ranges::count(connection_.addresses, tls, &BrokerAddress::tls) >
           0;
  }

  void ReadTls(const Field& field) {
    BrokerTls& tls = connection_.tls;
    Section keys(field);
    keys.Key("ca_file", "The CAs to trust. Default: the system's.")
        .File(tls.ca_file);
    const Field cert = keys.Key("cert_file", "A client certificate, as PEM.");
    cert.File(tls.cert_file);
    const Field key = keys.Key("key_file", "Its private key, as PEM.");
    key.File(tls.key_file);
    keys.Key("server_name",
             "The name in the broker's certificate. Default: the host.")
        .Name(tls.server_name);
    if (cert.given() != key.given()) {
      (cert.given() ? key : cert)
          .Error("is missing; give both cert_file and key_file, or neither");
    }
    if (field.given() && Uses(/*tls=*/false)) {
      field.Error(
          "has no effect with amqp://; write amqps:// in the dsn, or remove "
          "it");
    }
  }

  void ReadCredentials(Section& options) {
    const Field username =
        Key(options, "username_file", "Replaces the DSN's user name.");
    username.File(connection_.username_file);
    const Field password =
        Key(options, "password_file", "Replaces the DSN's password.");
    password.File(connection_.password_file);
    std::string mechanism = "plain";
    const Field auth =
        Key(options, "auth", "external logs in with the client certificate.");
    auth.Choice(mechanism, {"plain", "external"});
    connection_.external_auth = mechanism == "external";
    if (!connection_.external_auth) return;
    if (connection_.tls.cert_file.empty()) {
      auth.Error(
          "external needs a client certificate; use amqps://, and set "
          "tls.cert_file and tls.key_file");
    }
    for (const Field* unused : {&username, &password}) {
      if (!unused->given()) continue;
      unused->Error("has no effect with `auth: external`; remove one of them");
    }
  }

  Field dsn_;
  TransportConfig& transport_;
  ConnectionConfig& connection_;
  std::vector<std::pair<Field, std::string>> uris_;
};

}  // namespace

Duration NeededConsumerTimeout(Duration ack_timeout) {
  return ack_timeout + kConsumerTimeoutMargin;
}

void ReadConsumerKeys(Section& keys, TransportKind kind,
                      QueueSettings& settings) {
  keys.Key("prefetch", "The most unsettled deliveries of one consumer.")
      .Integer(settings.prefetch, 1, kMaxPrefetch);
  const Field timeout = keys.Key(
      "ack_timeout", "A delivery that is unsettled this long has failed.");
  if (!timeout.Time(settings.ack_timeout, kMinTimeout, kMaxDelay)) return;
  const Duration needed = NeededConsumerTimeout(settings.ack_timeout);
  if (kind != TransportKind::kAmqp || needed <= kBrokerConsumerTimeout) return;
  timeout.Warn(absl::StrCat(
      "needs a consumer timeout of ", FormatDuration(needed),
      ", and RabbitMQ's default is ", FormatDuration(kBrokerConsumerTimeout),
      "; new queues of this file get x-consumer-timeout, but RabbitMQ before "
      "3.12, and queues that already exist, need `consumer_timeout = ",
      CeilMillis(needed),
      "` in rabbitmq.conf (or, from 3.12, a consumer-timeout policy)"));
}

void ReadRetryKey(Section& keys, RetryStrategy& retry) {
  const Field field =
      keys.Key("retry_strategy", "What happens to a message that fails.");
  Section strategy(field);
  strategy.Key("max_retries", "How many attempts follow the first.")
      .Integer(retry.max_retries, 0, kMaxRetries);
  ReadBackoff(strategy, Duration::zero(), retry.backoff);
  std::string end = retry.discard_when_exhausted ? "discard" : "park";
  strategy
      .Key("on_exhausted",
           "discard sends it to the queue's dead-letter exchange, if any.")
      .Choice(end, {"park", "discard"});
  retry.discard_when_exhausted = end == "discard";
}

void ReadTransport(const Field& field, const TransportContext& context,
                   TransportConfig& transport) {
  if (!field.given()) {
    field.Error("has no dsn; add one, such as `dsn: amqp://localhost`");
  }
  Section keys(field);
  ConnectionReader connection(
      keys.RequiredKey("dsn",
                       "A URI such as amqp://localhost, a list that is tried "
                       "in turn, or in-memory://."),
      transport);
  ReadRetryKey(keys, transport.defaults.retry);

  Section options(keys.Key("options", "The connection and the topology."));
  options.Key("auto_setup", "false declares nothing, and only checks.")
      .Flag(transport.auto_setup);
  ReadConsumerKeys(options, transport.kind, transport.defaults);
  options
      .Key(
          "consumer_pool_size",
          "The most deliveries of one queue in work at once, over all streams.")
      .Integer(transport.consumer_pool_size, 1, kMaxPrefetch);
  options.Key("publish_timeout", "How long a publish waits for its confirm.")
      .Time(transport.publish_timeout, kMinTimeout, kMaxTimeout);
  options.Key("reply_timeout", "How long a request waits for its reply.")
      .Time(transport.reply_timeout, kMinTimeout, kMaxTimeout);
  connection.Read(options);
  ReadTopology(options, context, transport);
}

}  // namespace sidehare
