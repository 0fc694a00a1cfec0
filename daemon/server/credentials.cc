#include "daemon/server/credentials.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <string>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/limited_log.h"
#include "daemon/base/status_macros.h"
#include "daemon/server/bearer_token.h"
#include "daemon/server/rpc_host.h"

namespace sidehare {
namespace {

using Credentials = std::shared_ptr<grpc::ServerCredentials>;

// gRPC asks this before it reads a request, so a caller without the token can
// make the daemon buffer nothing, and reflection is covered too.
class TokenGate : public grpc::AuthMetadataProcessor {
 public:
  explicit TokenGate(const std::string& path) : tokens_(path) {}

  // Or each call would be handed to a thread pool.
  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext*,
                       OutputMetadata*, OutputMetadata*) override {
    const auto header = metadata.find("authorization");
    const absl::Status verdict = tokens_.Check(
        header == metadata.end()
            ? ""
            : absl::string_view(header->second.data(), header->second.size()));
    if (!verdict.ok()) {
      log_.Write(LogLevel::kWarn, "refused a call",
                 {{"error", verdict.message()}});
    }
    return ToGrpc(verdict);
  }

 private:
  TokenCheck tokens_;
  LimitedLog log_;
};

// Not the path: for a key, it may be the key itself, written there by mistake.
absl::Status Loaded(int result, absl::string_view key, absl::string_view what) {
  if (result == 1) return absl::OkStatus();
  const auto error = ERR_peek_error();
  const std::string reason =
      ERR_GET_LIB(error) == ERR_LIB_SYS
          ? std::generic_category().message(ERR_GET_REASON(error))
          : std::string(
                absl::NullSafeStringView(ERR_reason_error_string(error)));
  return absl::FailedPreconditionError(absl::StrCat(
      "cannot use server.tls.", key, ": ", reason, "; it must hold ", what));
}

// gRPC would start with unusable files, and then fail every handshake.
absl::Status CheckFiles(const ServerTls& tls) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> owner(
      SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* const context = owner.get();
  // OpenSSL would otherwise ask the terminal for an encrypted key's password.
  SSL_CTX_set_default_passwd_cb(context,
                                [](char*, int, int, void*) { return 0; });
  ERR_clear_error();
  RETURN_IF_ERROR(
      Loaded(SSL_CTX_use_certificate_chain_file(context, tls.cert_file.c_str()),
             "cert_file", "the server's certificate, as PEM"));
  RETURN_IF_ERROR(
      Loaded(SSL_CTX_use_PrivateKey_file(context, tls.key_file.c_str(),
                                         SSL_FILETYPE_PEM) == 1 &&
                 SSL_CTX_check_private_key(context) == 1,
             "key_file", "the key of cert_file, as PEM without a password"));
  if (tls.client_ca_file.empty()) return absl::OkStatus();
  return Loaded(SSL_CTX_load_verify_locations(
                    context, tls.client_ca_file.c_str(), nullptr),
                "client_ca_file", "the certificates of CAs, as PEM");
}

absl::StatusOr<Credentials> TlsCredentials(const ServerTls& tls) {
  RETURN_IF_ERROR(CheckFiles(tls));
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          tls.key_file, tls.cert_file, tls.client_ca_file,
          /*refresh_interval_sec=*/1));
  options.watch_identity_key_cert_pairs();
  if (!tls.client_ca_file.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(
        GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

// Plain text on the wire. Unlike gRPC's insecure credentials these can check a
// token, but they refuse every connection to the rest of 127.0.0.0/8.
absl::StatusOr<Credentials> LoopbackCredentials(const ListenAddress& address) {
  if (absl::StartsWith(address.host, "127.") && address.host != "127.0.0.1") {
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot listen on ", address.ToString(),
        " with a token and no TLS; use 127.0.0.1 or [::1], or set server.tls"));
  }
  return grpc::experimental::LocalServerCredentials(LOCAL_TCP);
}

}  // namespace

absl::StatusOr<Credentials> CredentialsFor(const ListenAddress& address,
                                           const ServerConfig& config) {
  if (address.is_unix() || (!config.tls && config.token_file.empty())) {
    return grpc::InsecureServerCredentials();
  }
  ASSIGN_OR_RETURN(Credentials credentials, config.tls
                                                ? TlsCredentials(*config.tls)
                                                : LoopbackCredentials(address));
  if (!config.token_file.empty()) {
    if (const auto tokens = ReadTokens(config.token_file); !tokens.ok()) {
      return absl::FailedPreconditionError(tokens.status().message());
    }
    credentials->SetAuthMetadataProcessor(
        std::make_shared<TokenGate>(config.token_file));
  }
  return credentials;
}

}  // namespace sidehare
