#include <algorithm>

#include "absl/strings/str_cat.h"
#include "daemon/config/sections.h"

namespace sidehare {
namespace {

constexpr size_t kMaxListeners = 64;
constexpr size_t kMinBuffer = size_t{1} << 10;
// gRPC and protobuf count a message's bytes in an int.
constexpr size_t kMaxMessageSize = size_t{1} << 30;

void ReadTls(const Field& field, ServerConfig& server) {
  ServerTls tls;
  Section keys(field);
  keys.RequiredKey("cert_file", "The server's certificate chain, as PEM.")
      .File(tls.cert_file);
  keys.RequiredKey("key_file", "The certificate's private key, as PEM.")
      .File(tls.key_file);
  keys.Key("client_ca_file", "Clients need a certificate from this CA.")
      .File(tls.client_ca_file);
  if (field.given()) server.tls = tls;
}

bool IsTaken(const ListenAddress& address, const ServerConfig& server) {
  // Port 0 asks for any free one.
  return (address.is_unix() || address.port != 0) &&
         std::ranges::count(server.listen, address.ToString()) != 0;
}

void AddListener(const Field& field, const ListenAddress& address,
                 ServerConfig& server) {
  const bool authenticates =
      server.tls &&
      (!server.tls->client_ca_file.empty() || !server.token_file.empty());
  if (!address.IsLocal() && !authenticates) {
    field.Error(
        absl::StrCat(address.ToString(),
                     " can be reached from other machines, so it needs TLS and "
                     "authentication; set server.tls, and server.token_file or "
                     "server.tls.client_ca_file, or listen on 127.0.0.1"));
  }
  if (IsTaken(address, server)) field.Error("is listed twice; remove one");
  server.listen.push_back(address.ToString());
}

// Returns whether any listener is TCP.
bool ReadListeners(const Field& field, ServerConfig& server) {
  bool has_tcp = false;
  const auto add = [&](const Field& place, const ListenAddress& address) {
    has_tcp = has_tcp || !address.is_unix();
    if (server.listen.size() == kMaxListeners) {
      return place.Error("is past the limit of 64 addresses; list fewer");
    }
    AddListener(place, address, server);
  };
  field.List([&](const Field& item) {
    if (ListenAddress address; ReadAddress(item, address)) add(item, address);
  });
  if (field.given()) return has_tcp;

  const auto address = ParseListenAddress(DefaultAddresses().front());
  if (address.ok()) {
    add(field, *address);
  } else {
    field.Error(absl::StrCat(
        "the default, from $SIDEHARE_ADDRESS or else $XDG_RUNTIME_DIR: ",
        address.status().message()));
  }
  return has_tcp;
}

void ReadHttp(const Field& field, ServerConfig& server) {
  ListenAddress address;
  if (!ReadAddress(field, address)) return;
  if (address.is_unix()) {
    field.Error("cannot be a Unix socket; write HOST:PORT");
  } else if (IsTaken(address, server)) {
    field.Error("is also in server.listen; give it a port of its own");
  }
  server.http = address.ToString();
}

void ReadSizes(Section& keys, ServerConfig& server) {
  const Field message =
      keys.Key("max_message_size", "The largest body, in either direction.");
  const bool chosen =
      message.Size(server.max_message_size, kMinBuffer, kMaxMessageSize);
  const auto read_buffer = [&](const Field& field, size_t& bytes) {
    field.Size(bytes, kMinBuffer, kMaxSize);
    if (chosen && bytes < server.max_message_size) {
      field.Error("cannot hold one message of max_message_size; raise it");
    }
  };
  read_buffer(
      keys.Key("max_buffered",
               "Publishes that wait for a confirm, all calls together."),
      server.max_buffered);
  read_buffer(
      keys.Key("max_unsettled",
               "Deliveries that wait to be settled, all streams together."),
      server.max_unsettled);
}

}  // namespace

bool ReadAddress(const Field& field, ListenAddress& address) {
  std::string text;
  if (!field.Text(text)) return false;
  absl::StatusOr<ListenAddress> parsed = ParseListenAddress(text);
  if (parsed.ok() && parsed->is_unix()) {
    // Again, since the path may now be too long.
    parsed = ParseListenAddress("unix:" + field.Resolve(parsed->path));
  }
  if (!field.Check(parsed.status())) return false;
  address = *std::move(parsed);
  return true;
}

void ReadServer(const Field& field, ServerConfig& server) {
  Section keys(field);
  const Field listen =
      keys.Key("listen",
               "Where applications connect: unix:PATH or HOST:PORT. Default: "
               "$SIDEHARE_ADDRESS, else sidehare.sock in $XDG_RUNTIME_DIR or "
               "/run/sidehare.");
  keys.Key("socket_mode", "The permissions of a Unix socket, in octal.")
      .FileMode(server.socket_mode);
  const Field tls = keys.Key("tls", "TLS for the TCP addresses.");
  ReadTls(tls, server);
  const Field token =
      keys.Key("token_file", "Holds the bearer token that TCP calls carry.");
  token.File(server.token_file);
  const size_t errors = field.error_count();
  if (!ReadListeners(listen, server) && field.error_count() == errors) {
    for (const Field* unused : {&tls, &token}) {
      if (!unused->given()) continue;
      unused->Warn(
          "applies to TCP only, and server.listen has no TCP address; "
          "socket_mode is what guards a Unix socket");
    }
  }
  ReadHttp(keys.Key("http", "HOST:PORT for /healthz, /readyz and /metrics."),
           server);
  ReadSizes(keys, server);
  keys.Key("shutdown_timeout", "How long work in progress may take to finish.")
      .Time(server.shutdown_timeout, Duration::zero(), kMaxTimeout);
}

}  // namespace sidehare
