#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>

#include <algorithm>
#include <climits>
#include <deque>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"
#include "daemon/middleware/call_runner.h"
#include "daemon/middleware/middleware.h"
#include "sidehare/v1/middleware.grpc.pb.h"

namespace sidehare {
namespace {

using Stub = v1::MiddlewareService::Stub;

constexpr size_t kMaxBatchMessages = 500;
// Well within a gRPC server's default of 4 MiB. A larger message goes alone, so
// that it also fails alone.
constexpr size_t kMaxBatchBytes = size_t{1} << 20;
// For the properties of a largest message, or for a batch that has grown.
constexpr size_t kResponseSlackBytes = size_t{16} << 20;
constexpr size_t kMaxQuotedBytes = 1024;

struct ProcessCall final : CallRunner::Call {
  void Start(grpc::CompletionQueue& queue) override {
    reader = stub->AsyncProcess(&context, request, &queue);
    reader->Finish(&response, &status, static_cast<Call*>(this));
  }
  void Finish() override { done(*this); }

  std::shared_ptr<Stub> stub;
  std::vector<Passage::Item*> items;
  v1::ProcessRequest request;
  v1::ProcessResponse response;
  grpc::Status status;
  std::unique_ptr<grpc::ClientAsyncResponseReader<v1::ProcessResponse>> reader;
  absl::AnyInvocable<void(ProcessCall&)> done;
};

// One call at a time, which keeps the order, with all that has gathered
// meanwhile in the next.
class Remote final : public Middleware,
                     public std::enable_shared_from_this<Remote> {
 public:
  Remote(EventLoop& loop, const std::string& name,
         RemoteMiddlewareConfig config, size_t max_message_size)
      : loop_(loop),
        subject_("middleware " + Quoted(name)),
        config_(std::move(config)),
        max_message_size_(max_message_size) {}

  void Process(const std::string& bus, Passage& passage, Task done) override {
    waiting_.push_back({&bus, &passage, std::move(done), Now()});
    if (std::exchange(busy_, true)) return;
    // The rest of this turn of the loop may add to the batch.
    loop_.Post([hold = Hold(*this)]() mutable { hold.Release()->Advance(); });
  }

 private:
  struct Waiting {
    const std::string* bus;
    Passage* passage;
    Task done;
    TimePoint since;
    // Items before this one have been sent or skipped.
    size_t next = 0;
  };

  // Keeps this alive for a callback. What waits owns this through its chain, so
  // it is let go if a dying loop drops the callback.
  class Hold {
   public:
    explicit Hold(Remote& remote) : remote_(remote.shared_from_this()) {}
    Hold(Hold&&) = default;
    ~Hold() {
      if (remote_ != nullptr) remote_->waiting_.clear();
    }

    std::shared_ptr<Remote> Release() { return std::move(remote_); }

   private:
    std::shared_ptr<Remote> remote_;
  };

  // While no call is in flight.
  void Advance() {
    while (!waiting_.empty() && NextItem(waiting_.front()) == nullptr) {
      Task done = std::move(waiting_.front().done);
      waiting_.pop_front();
      done();
    }
    busy_ = !waiting_.empty();
    if (!busy_) return;
    auto call = std::make_unique<ProcessCall>();
    Gather(*call);
    if (stub_ == nullptr) Connect();
    call->stub = stub_;
    call->context.set_deadline(std::chrono::system_clock::now() +
                               config_.timeout);
    call->done = [hold = Hold(*this)](ProcessCall& finished) mutable {
      const std::shared_ptr<Remote> self = hold.Release();
      self->Conclude(finished);
      self->Advance();
    };
    CallRunner::Run(loop_, std::move(call));
  }

  // The first that is still to be sent, or null.
  static Passage::Item* NextItem(Waiting& waiting) {
    std::vector<Passage::Item>& items = waiting.passage->items;
    for (; waiting.next < items.size(); ++waiting.next) {
      if (items[waiting.next].status.ok()) return &items[waiting.next];
    }
    return nullptr;
  }

  void Gather(ProcessCall& call) {
    const Passage::Direction direction = waiting_.front().passage->direction;
    call.request.set_bus(*waiting_.front().bus);
    call.request.set_direction(direction == Passage::Direction::kPublish
                                   ? v1::DIRECTION_PUBLISH
                                   : v1::DIRECTION_DELIVER);
    size_t bytes = 0;
    for (Waiting& waiting : waiting_) {
      if (*waiting.bus != call.request.bus() ||
          waiting.passage->direction != direction) {
        return;
      }
      for (; Passage::Item* item = NextItem(waiting); ++waiting.next) {
        bytes += item->message->ByteSizeLong();
        if (call.items.size() == kMaxBatchMessages ||
            (bytes > kMaxBatchBytes && !call.items.empty())) {
          return;
        }
        call.items.push_back(item);
        *call.request.add_messages() = *item->message;
      }
    }
  }

  void Connect() {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(static_cast<int>(
        std::min<size_t>(max_message_size_ + kResponseSlackBytes, INT_MAX)));
    // A shared pool would hand a new channel the old one's backoff.
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    if (config_.address.starts_with("unix:")) {
      // Some servers refuse a path as the authority.
      arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
    }
    stub_ = v1::MiddlewareService::NewStub(grpc::CreateCustomChannel(
        config_.address, grpc::InsecureChannelCredentials(), arguments));
  }

  void Conclude(ProcessCall& call) {
    const grpc::StatusCode code = call.status.error_code();
    if (code == grpc::StatusCode::DEADLINE_EXCEEDED) {
      Fail(call, "gave no answer in " + FormatDuration(config_.timeout),
           /*unreachable=*/true);
    } else if (code != grpc::StatusCode::OK) {
      Fail(call,
           absl::StrCat(
               "failed with ",
               absl::StatusCodeToString(static_cast<absl::StatusCode>(code)),
               ": ",
               Quoted(CutUtf8(call.status.error_message(), kMaxQuotedBytes))),
           /*unreachable=*/code == grpc::StatusCode::UNAVAILABLE);
    } else if (call.response.verdicts_size() != std::ssize(call.items)) {
      Fail(
          call,
          absl::StrCat("gave ", call.response.verdicts_size(), " verdicts for ",
                       call.items.size(), " messages; give one for each"),
          /*unreachable=*/false);
    } else {
      for (int i = 0; i < call.response.verdicts_size(); ++i) {
        Passage::Item& item = *call.items[i];
        item.status = Apply(*call.response.mutable_verdicts(i), *item.message);
      }
    }
  }

  void Fail(ProcessCall& call, absl::string_view how, bool unreachable) {
    const absl::Status status = absl::UnavailableError(
        absl::StrCat(subject_, " at ", Quoted(config_.address), " ", how));
    for (Passage::Item* item : call.items) item->status = status;
    if (!unreachable) return;
    // The next call connects at once, where this channel would back off.
    stub_ = nullptr;
    // Or else a backlog would wait out one timeout for each of its batches.
    const TimePoint too_old = Now() - config_.timeout;
    for (Waiting& waiting : waiting_) {
      if (waiting.since > too_old) break;
      while (Passage::Item* item = NextItem(waiting)) item->status = status;
    }
  }

  absl::Status Apply(v1::Verdict& verdict, v1::Message& message) const {
    if (verdict.has_refuse()) {
      return absl::InvalidArgumentError(absl::StrCat(
          subject_,
          " refused it: ", Quoted(CutUtf8(verdict.refuse(), kMaxQuotedBytes))));
    }
    if (!verdict.has_replace()) return absl::OkStatus();
    v1::Message& replacement = *verdict.mutable_replace();
    if (replacement.body().size() > max_message_size_) {
      return absl::InvalidArgumentError(absl::StrCat(
          subject_, " made its body ", replacement.body().size(),
          " bytes long, which is more than server.max_message_size"));
    }
    if (replacement.message_id().empty()) {
      replacement.set_message_id(message.message_id());
    }
    message = std::move(replacement);
    return absl::OkStatus();
  }

  EventLoop& loop_;
  const std::string subject_;
  const RemoteMiddlewareConfig config_;
  const size_t max_message_size_;
  std::shared_ptr<Stub> stub_;
  std::deque<Waiting> waiting_;
  // A call is in flight, or Advance is running or posted.
  bool busy_ = false;
};

}  // namespace

std::shared_ptr<Middleware> NewRemote(EventLoop& loop, const std::string& name,
                                      RemoteMiddlewareConfig config,
                                      size_t max_message_size) {
  return std::make_shared<Remote>(loop, name, std::move(config),
                                  max_message_size);
}

}  // namespace sidehare
