#ifndef SIDEHARE_DAEMON_SERVER_CREDENTIALS_H_
#define SIDEHARE_DAEMON_SERVER_CREDENTIALS_H_

#include <grpcpp/security/server_credentials.h>

#include <memory>

#include "absl/status/statusor.h"
#include "daemon/config/config.h"
#include "daemon/config/listen_address.h"

namespace sidehare {

// What guards a listener: its file mode for a Unix socket, and for TCP the
// configured TLS and token. Fails if their files are unusable now; later
// changes to the files apply within a second.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> CredentialsFor(
    const ListenAddress& address, const ServerConfig& config);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_CREDENTIALS_H_
