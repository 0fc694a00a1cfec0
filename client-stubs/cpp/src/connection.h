#ifndef SIDEHARE_SRC_CONNECTION_H_
#define SIDEHARE_SRC_CONNECTION_H_

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "sidehare/admin.h"
#include "sidehare/options.h"
#include "sidehare/v1/messaging.grpc.pb.h"
#include "sidehare/v1/patterns.grpc.pb.h"

namespace sidehare::client {

using Clock = std::chrono::steady_clock;

// Between tries to reach a daemon that is away.
inline constexpr Duration kRetryPause{100};
// For calls that a working daemon answers at once.
inline constexpr Duration kCallTimeout = std::chrono::seconds(10);

// Whether a stream ended this way because the daemon went away.
bool DaemonWentAway(const absl::Status& status);

absl::Status ClosedError();

// The channel to one daemon, and its stubs. Thread-safe.
class Connection {
 public:
  static absl::StatusOr<std::shared_ptr<Connection>> Open(Options options);

  Connection(Options options, std::shared_ptr<grpc::Channel> channel);

  const Options& options() const { return options_; }
  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  v1::MessagingService::Stub& messaging() { return messaging_; }
  v1::PatternService::Stub& patterns() { return patterns_; }
  v1::AdminService::Stub& admin() { return admin_; }

  std::unique_ptr<grpc::ClientContext> NewContext(
      std::optional<Duration> timeout = std::nullopt) const;

  bool WaitUntilConnected(Duration timeout) const;

  // Makes a unary call, and again while the daemon is away, for up to
  // `connect_timeout`.
  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Call(
      Stub& stub,
      grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                   Response*),
      const Request& request, std::optional<Duration> timeout) const {
    Response response;
    absl::Status status = Persist(timeout, [&](grpc::ClientContext* context) {
      return (stub.*method)(context, request, &response);
    });
    if (!status.ok()) return status;
    return response;
  }

  // Logs "`event`: `detail`", with `detail` escaped.
  void Log(absl::string_view event, absl::string_view detail) const;

 private:
  absl::Status Persist(
      std::optional<Duration> timeout,
      const std::function<grpc::Status(grpc::ClientContext*)>& call) const;

  const Options options_;
  const std::shared_ptr<grpc::Channel> channel_;
  v1::MessagingService::Stub messaging_;
  v1::PatternService::Stub patterns_;
  v1::AdminService::Stub admin_;
};

}  // namespace sidehare::client

#endif  // SIDEHARE_SRC_CONNECTION_H_
