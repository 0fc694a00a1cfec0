#include "daemon/server/grpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "daemon/base/status_macros.h"
#include "daemon/server/credentials.h"
#include "daemon/server/rpc_host.h"
#include "daemon/server/service.h"
#include "daemon/server/unix_socket.h"

namespace sidehare {
namespace {

void SetLimits(const ServerConfig& config, grpc::ServerBuilder& builder) {
  // Room for a batch, and for our own refusal of a message that is too large.
  const size_t largest_request =
      std::max(2 * config.max_message_size, size_t{32} << 20) + (1 << 20);
  builder.SetMaxReceiveMessageSize(
      static_cast<int>(std::min<size_t>(largest_request, INT_MAX)));
  // Or a second daemon would share the port, and take half the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // By default gRPC hangs up on a client whose keep-alive is under 5 minutes.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
}

}  // namespace

GrpcServer::GrpcServer(Bus& bus) : bus_(bus) {
  services_.push_back(NewAdminService(bus));
  services_.push_back(NewHealthService(bus));
  services_.push_back(NewMessagingService(bus));
  services_.push_back(NewPatternService(bus));
}

GrpcServer::~GrpcServer() = default;

absl::Status GrpcServer::Start() {
  const ServerConfig& config = bus_.config().server;
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  SetLimits(config, builder);
  std::vector<int> ports(config.listen.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    ASSIGN_OR_RETURN(const ListenAddress address,
                     ParseListenAddress(config.listen[i]));
    if (address.is_unix()) RETURN_IF_ERROR(PrepareUnixSocket(address.path));
    ASSIGN_OR_RETURN(auto credentials, CredentialsFor(address, config));
    builder.AddListeningPort(config.listen[i], credentials, &ports[i]);
    addresses_.push_back(address);
  }
  for (const auto& service : services_) {
    builder.RegisterService(&service->service());
  }
  host_ = std::make_unique<RpcHost>(bus_.loop(), builder.AddCompletionQueue());

  // A socket has its mode from the moment that it exists.
  const mode_t usual_mask = umask(~config.socket_mode & 0777);
  server_ = builder.BuildAndStart();
  umask(usual_mask);
  if (server_ == nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot listen on ", absl::StrJoin(config.listen, " and "),
                     "; is the address in use?"));
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    addresses_[i].port = static_cast<uint16_t>(ports[i]);
  }
  for (const auto& service : services_) service->Serve(*host_);
  host_->Start();
  return absl::OkStatus();
}

uint64_t GrpcServer::activity() const { return host_->activity(); }

bool GrpcServer::answering() const { return host_->answering(); }

void GrpcServer::Shutdown(Task done) {
  host_->EndCalls();
  shutdown_ = std::thread([this, done = std::move(done)]() mutable {
    server_->Shutdown(std::chrono::system_clock::now() +
                      std::chrono::milliseconds(200));
    bus_.loop().Post(std::move(done));
  });
}

void GrpcServer::Join() {
  shutdown_.join();
  host_->Stop();
}

}  // namespace sidehare
