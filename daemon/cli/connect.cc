#include <cstdlib>
#include <utility>

#include "daemon/base/bom.h"
#include "daemon/base/status_macros.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/io.h"

namespace sidehare::cli {

absl::StatusOr<std::unique_ptr<Client>> Connect(const Invocation& given) {
  // gRPC would log each failed handshake, which our error already tells.
  setenv("GRPC_VERBOSITY", "NONE", /*overwrite=*/0);

  const ConnectArguments& connect = given.connect;
  client::Options options = {
      .address = connect.address,
      .connect_timeout = connect.wait.value_or(std::chrono::seconds(2)),
      .log = [](const std::string& line) { Note(line); }};
  if (given.timeout) options.publish_timeout = *given.timeout;
  const client::Tls& tls = connect.tls;
  if (connect.use_tls ||
      !(tls.ca_file + tls.cert_file + tls.key_file + tls.server_name).empty()) {
    options.tls = tls;
  }
  if (!connect.token_file.empty()) {
    ASSIGN_OR_RETURN(const std::string token, ReadAll(connect.token_file));
    options.token = std::string(WithoutBom(token));
  }
  return Client::Connect(std::move(options));
}

}  // namespace sidehare::cli
