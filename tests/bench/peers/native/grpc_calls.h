#ifndef SIDEHARE_TESTS_BENCH_PEERS_NATIVE_GRPC_CALLS_H_
#define SIDEHARE_TESTS_BENCH_PEERS_NATIVE_GRPC_CALLS_H_

#include <grpcpp/grpcpp.h>

#include <fstream>
#include <functional>
#include <iterator>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sidehare/v1/messaging.grpc.pb.h"
#include "sidehare/v1/patterns.grpc.pb.h"
#include "tests/bench/peers/native/load.h"

namespace sidehare::bench {

inline constexpr int kLargestResponse = 32 << 20;
inline constexpr char kAppName[] = "bench";
inline constexpr char kEventName[] = "bench.happened";

inline void Check(const grpc::Status& status) {
  if (!status.ok()) {
    Die(absl::StrCat("gRPC status ", status.error_code(), ": ",
                     status.error_message()));
  }
}

inline google::protobuf::Duration Delay(const Settings& settings) {
  google::protobuf::Duration delay;
  delay.set_seconds(static_cast<int64_t>(settings.delay_ms / 1000));
  delay.set_nanos(static_cast<int32_t>(settings.delay_ms % 1000 * 1000000));
  return delay;
}

// The queue of message or stream number `index`.
inline std::string QueueName(const Settings& settings, uint64_t index) {
  if (settings.queues == 0) return settings.queue;
  return absl::StrCat(settings.queue, ".", index % settings.queues);
}

// Which of the four patterns --api names, if any.
inline v1::PatternKind PatternOf(const Settings& settings) {
  if (settings.api == "events") return v1::PATTERN_KIND_EVENT;
  if (settings.api == "notifications") return v1::PATTERN_KIND_NOTIFICATION;
  if (settings.api == "commands") return v1::PATTERN_KIND_COMMAND;
  if (settings.api == "queries") return v1::PATTERN_KIND_QUERY;
  return v1::PATTERN_KIND_UNSPECIFIED;
}

inline std::shared_ptr<grpc::ChannelCredentials> Credentials(
    const Settings& settings) {
  if (settings.ca_file.empty()) return grpc::InsecureChannelCredentials();
  std::ifstream file(settings.ca_file);
  grpc::SslCredentialsOptions options;
  options.pem_root_certs.assign(std::istreambuf_iterator<char>(file), {});
  return grpc::SslCredentials(options);
}

// A connection whose calls complete on the one thread that calls Wait. A failed
// call ends the program.
class Calls {
 public:
  using Handler = std::function<void(bool ok)>;

  explicit Calls(const Settings& settings) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(kLargestResponse);
    // Retries keep a copy of every request until the server answers.
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    const auto channel = grpc::CreateCustomChannel(
        settings.address, Credentials(settings), arguments);
    if (!channel->WaitForConnected(std::chrono::system_clock::now() +
                                   std::chrono::seconds(30))) {
      Die("nothing listens at --address");
    }
    messaging_ = v1::MessagingService::NewStub(channel);
    patterns_ = v1::PatternService::NewStub(channel);
  }

  v1::MessagingService::Stub& messaging() { return *messaging_; }
  v1::PatternService::Stub& patterns() { return *patterns_; }
  grpc::CompletionQueue* events() { return &events_; }

  // The tag for an operation that `handler` follows.
  void* Then(Handler handler) {
    ++pending_;
    return std::make_unique<Handler>(std::move(handler)).release();
  }

  template <typename Stub, typename Request, typename Response>
  void Unary(Stub& stub,
             std::unique_ptr<grpc::ClientAsyncResponseReader<Response>> (
                 Stub::*method)(grpc::ClientContext*, const Request&,
                                grpc::CompletionQueue*),
             const Request& request, auto done) {
    struct Call {
      grpc::ClientContext context;
      Response response;
      grpc::Status status;
    };
    const auto call = std::make_shared<Call>();
    (stub.*method)(&call->context, request, &events_)
        ->Finish(&call->response, &call->status, Then([call, done](bool) {
          Check(call->status);
          done(call->response);
        }));
  }

  // Runs one handler, unless the deadline passes first.
  void Wait(Deadline deadline = std::nullopt) {
    using System = std::chrono::system_clock;
    void* tag = nullptr;
    bool ok = false;
    const System::time_point until =
        deadline ? System::now() + (*deadline - Clock::now())
                 : System::time_point::max();
    if (events_.AsyncNext(&tag, &ok, until) == events_.GOT_EVENT) {
      --pending_;
      (*std::unique_ptr<Handler>(static_cast<Handler*>(tag)))(ok);
    }
  }

  void WaitForAll() {
    while (pending_ > 0) Wait();
  }

 private:
  grpc::CompletionQueue events_;
  std::unique_ptr<v1::MessagingService::Stub> messaging_;
  std::unique_ptr<v1::PatternService::Stub> patterns_;
  uint64_t pending_ = 0;
};

}  // namespace sidehare::bench

#endif  // SIDEHARE_TESTS_BENCH_PEERS_NATIVE_GRPC_CALLS_H_
