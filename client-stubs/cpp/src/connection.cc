#include "src/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "src/text.h"

namespace sidehare::client {
namespace {

// Enough for a busy daemon, and little enough that a frozen one does not hide
// the next address.
constexpr Duration kProbeTimeout = std::chrono::seconds(3);

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(
    const std::optional<Tls>& tls) {
  if (!tls) return grpc::InsecureChannelCredentials();
  if (tls->cert_file.empty() != tls->key_file.empty()) {
    return absl::InvalidArgumentError(
        "a client certificate and its key go together; give both");
  }
  grpc::SslCredentialsOptions ssl;
  for (const auto& [path, pem] : {std::pair{&tls->ca_file, &ssl.pem_root_certs},
                                  {&tls->cert_file, &ssl.pem_cert_chain},
                                  {&tls->key_file, &ssl.pem_private_key}}) {
    if (path->empty()) continue;
    const std::ifstream file(*path);
    if (!file) {
      return absl::InvalidArgumentError(
          absl::StrCat("cannot read ", AsLiteral(*path), ": ",
                       std::generic_category().message(errno)));
    }
    *pem = (std::ostringstream() << file.rdbuf()).str();
    if (!absl::StrContains(*pem, "-----BEGIN ")) {
      return absl::InvalidArgumentError(
          absl::StrCat(AsLiteral(*path), " is not a PEM file"));
    }
  }
  return grpc::SslCredentials(ssl);
}

grpc::ChannelArguments ChannelArguments(const Options& options) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // gRPC's own backoff grows to two minutes, which suits no local daemon.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (options.tls && !options.tls->server_name.empty()) {
    arguments.SetSslTargetNameOverride(options.tls->server_name);
  }
  return arguments;
}

absl::Status Probe(Connection& connection) {
  v1::GetStatusResponse response;
  return FromGrpc(connection.admin().GetStatus(
      connection.NewContext(kProbeTimeout).get(), {}, &response));
}

}  // namespace

std::vector<std::string> DefaultAddresses() {
  const auto variable = [](const char* name) {
    return std::string(absl::NullSafeStringView(std::getenv(name)));
  };
  if (std::string address = variable("SIDEHARE_ADDRESS"); !address.empty()) {
    return {std::move(address)};
  }
  std::vector<std::string> addresses;
  if (const std::string folder = variable("XDG_RUNTIME_DIR"); !folder.empty()) {
    addresses.push_back(absl::StrCat("unix:", folder, "/sidehare.sock"));
  }
  addresses.emplace_back("unix:/run/sidehare/sidehare.sock");
  return addresses;
}

bool DaemonWentAway(const absl::Status& status) {
  // The last two are how gRPC reports a server that drops its calls.
  return absl::IsUnavailable(status) || absl::IsCancelled(status) ||
         absl::IsUnknown(status);
}

absl::Status ClosedError() {
  return absl::FailedPreconditionError("the client is closed");
}

absl::StatusOr<std::shared_ptr<Connection>> Connection::Open(Options options) {
  absl::StripAsciiWhitespace(&options.token);
  if (!std::ranges::all_of(options.token, absl::ascii_isprint)) {
    return absl::InvalidArgumentError(
        "the token must be one line of printable ASCII");
  }
  const auto credentials = Credentials(options.tls);
  if (!credentials.ok()) return credentials.status();
  const std::vector<std::string> addresses = options.address.empty()
                                                 ? DefaultAddresses()
                                                 : std::vector{options.address};

  const Clock::time_point deadline = Clock::now() + options.connect_timeout;
  for (;; std::this_thread::sleep_for(kRetryPause)) {
    std::string failures;
    for (const std::string& address : addresses) {
      // gRPC would take a bare path for a host name.
      const bool is_path = address.starts_with('/') || address.starts_with('.');
      auto connection = std::make_shared<Connection>(
          options,
          grpc::CreateCustomChannel(is_path ? "unix:" + address : address,
                                    *credentials, ChannelArguments(options)));
      const absl::Status status = Probe(*connection);
      if (status.ok()) return connection;
      const std::string failure =
          absl::StrCat(AsLiteral(address), ": ", status.message());
      if (!DaemonWentAway(status) && !absl::IsDeadlineExceeded(status)) {
        return absl::Status(status.code(), "connect to " + failure);
      }
      absl::StrAppend(&failures, "\n  ", failure);
    }
    if (Clock::now() >= deadline) {
      return absl::UnavailableError(
          "no daemon answers; start it, or give its address, for example in "
          "SIDEHARE_ADDRESS" +
          failures);
    }
  }
}

Connection::Connection(Options options, std::shared_ptr<grpc::Channel> channel)
    : options_(std::move(options)),
      channel_(std::move(channel)),
      messaging_(channel_),
      patterns_(channel_),
      admin_(channel_) {}

std::unique_ptr<grpc::ClientContext> Connection::NewContext(
    std::optional<Duration> timeout) const {
  auto context = std::make_unique<grpc::ClientContext>();
  if (!options_.token.empty()) {
    context->AddMetadata("authorization", "Bearer " + options_.token);
  }
  if (timeout) {
    context->set_deadline(std::chrono::system_clock::now() + *timeout);
  }
  return context;
}

bool Connection::WaitUntilConnected(Duration timeout) const {
  return channel_->WaitForConnected(std::chrono::system_clock::now() + timeout);
}

absl::Status Connection::Persist(
    std::optional<Duration> timeout,
    const std::function<grpc::Status(grpc::ClientContext*)>& call) const {
  const Clock::time_point start = Clock::now();
  const auto left_of = [start](Duration whole) {
    return std::chrono::ceil<Duration>(start + whole - Clock::now());
  };
  const Duration patience =
      std::min(options_.connect_timeout, timeout.value_or(Duration::max()));
  for (;; std::this_thread::sleep_for(kRetryPause)) {
    // gRPC reconnects promptly only while somebody waits for it.
    WaitUntilConnected(std::max(left_of(patience) - kRetryPause, kRetryPause));
    absl::Status status =
        FromGrpc(call(NewContext(timeout ? left_of(*timeout) : timeout).get()));
    if (!absl::IsUnavailable(status) || left_of(patience) <= 3 * kRetryPause) {
      return status;
    }
  }
}

void Connection::Log(absl::string_view event, absl::string_view detail) const {
  const std::string line = absl::StrCat(event, ": ", AsLiteral(detail));
  if (options_.log) {
    options_.log(line);
  } else {
    std::cerr << absl::StrCat("sidehare: ", line, "\n");
  }
}

}  // namespace sidehare::client
