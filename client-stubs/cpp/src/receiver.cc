#include "src/receiver.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <limits>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "sidehare/message.h"
#include "src/connection.h"
#include "src/declarations.h"
#include "src/settler.h"

namespace sidehare::client {
namespace {

constexpr char kStreamOffset[] = "x-stream-offset";
constexpr Duration kMaxReopenPause = std::chrono::seconds(2);

// How far the consumer of a stream queue has come.
struct Position {
  std::optional<int64_t> offset;
  std::optional<std::chrono::system_clock::time_point> first_live;
  bool ordinary = false;
};

auto OpenStream(Connection& connection, grpc::ClientContext& context,
                v1::ConsumeRequest request, const Position& position) {
  auto& arguments = *request.mutable_arguments();
  const auto asked = arguments.find(kStreamOffset);
  const bool relative = asked == arguments.end()
                            ? !position.ordinary
                            : asked->second.has_string_value() &&
                                  asked->second.string_value() != "first";
  if (position.offset) {
    arguments[kStreamOffset].set_int_value(*position.offset);
  } else if (position.first_live && relative) {
    // A relative start, as is the default "next", would skip what came since.
    arguments[kStreamOffset] =
        ToValue(std::chrono::floor<std::chrono::seconds>(*position.first_live));
  }
  return connection.messaging().Consume(&context, request);
}

auto OpenStream(Connection& connection, grpc::ClientContext& context,
                const v1::ListenRequest& request, const Position&) {
  return connection.patterns().Listen(&context, request);
}

// Whether no later daemon is likely to answer differently.
bool IsFinal(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsUnauthenticated(status) ||
         absl::IsUnimplemented(status);
}

// Reads one stream after another on a thread of its own. It always reads, so
// that it learns of revocations; prefetch bounds what it holds.
template <typename Request, typename Response, typename D>
class StreamReceiver final : public Inbox<D> {
 public:
  static absl::StatusOr<std::shared_ptr<Inbox<D>>> Open(Shared shared,
                                                        Request request,
                                                        bool auto_ack) {
    if (request.max_response_bytes() == 0) {
      request.set_max_response_bytes(std::numeric_limits<int32_t>::max());
    }
    const Duration timeout = shared.connection->options().connect_timeout;
    auto self = std::make_shared<StreamReceiver>(std::move(shared),
                                                 std::move(request), auto_ack);
    std::unique_lock lock(self->mutex_);
    self->changed_.wait_for(lock, timeout,
                            [&] { return self->first_live_ || self->ended_; });
    if (!self->status_.ok()) return self->status_;
    return self;
  }

  StreamReceiver(Shared shared, Request request, bool auto_ack)
      : shared_(std::move(shared)),
        request_(std::move(request)),
        auto_ack_(auto_ack),
        thread_([this] { Run(); }) {}

  ~StreamReceiver() override {
    Close();
    thread_.join();
  }

  std::optional<Received<D>> Next(std::optional<Duration> timeout) override {
    std::unique_lock lock(mutex_);
    const auto ready = [&] { return !waiting_.empty() || IsDone(); };
    if (timeout) {
      changed_.wait_for(lock, *timeout, ready);
    } else {
      changed_.wait(lock, ready);
    }
    if (waiting_.empty() || IsDone()) return std::nullopt;
    D delivery = std::move(waiting_.front());
    waiting_.pop_front();
    resume_at_ = StreamOffset(delivery);
    if (resume_at_) ++*resume_at_;
    ordinary_ = !resume_at_;
    if (auto_ack_ && waiting_.empty()) changed_.notify_all();
    Receipt receipt(auto_ack_ ? nullptr : origin_, delivery.delivery_id());
    return Received<D>{std::move(delivery), std::move(receipt)};
  }

  bool live() const override {
    const std::lock_guard lock(mutex_);
    return origin_ != nullptr;
  }

  std::string queue() const override {
    const std::lock_guard lock(mutex_);
    return queue_;
  }

  std::string sync_type() const override {
    const std::lock_guard lock(mutex_);
    return publishers_wait_ ? queue_ : "";
  }

  bool done() const override {
    const std::lock_guard lock(mutex_);
    return IsDone();
  }

  absl::Status status() const override {
    const std::lock_guard lock(mutex_);
    return status_;
  }

  void Stop() override {
    std::unique_lock lock(mutex_);
    if (std::exchange(stopping_, true)) return;
    changed_.notify_all();
    if (!origin_) {
      Cancel();
      return;
    }
    v1::StopConsumerRequest stop;
    stop.set_consumer_id(origin_->consumer_id);
    lock.unlock();
    const bool stopped = shared_.settler->Send(stop).ok();
    lock.lock();
    if (!stopped) Cancel();
    if (!stopped || auto_ack_ || waiting_.empty()) return;

    // Others can take these while our last handlers finish. If this fails, as
    // on a stream queue, the end of the stream does the same.
    v1::NackRequest requeue;
    requeue.set_consumer_id(stop.consumer_id());
    requeue.set_action(v1::NACK_ACTION_REQUEUE);
    for (const D& delivery : std::exchange(waiting_, {})) {
      requeue.add_delivery_ids(delivery.delivery_id());
    }
    lock.unlock();
    shared_.settler->Send(requeue).IgnoreError();
  }

  void Close() override {
    Stop();
    shared_.settler->acks().Flush();
    const std::lock_guard lock(mutex_);
    closed_ = true;
    Cancel();
    changed_.notify_all();
  }

 private:
  // These two need `mutex_`.
  bool IsDone() const {
    return closed_ || (stopping_ && !auto_ack_) || (ended_ && waiting_.empty());
  }
  void Cancel() {
    if (context_ != nullptr) context_->TryCancel();
  }

  void Run() {
    absl::Status status;
    absl::StatusCode logged = absl::StatusCode::kOk;
    for (Duration pause = kRetryPause;;
         pause = std::min(2 * pause, kMaxReopenPause)) {
      const uint64_t epoch = shared_.declarations->epoch();
      status = ReadStream();

      std::unique_lock lock(mutex_);
      if (std::exchange(origin_, nullptr)) {
        pause = kRetryPause;
        logged = absl::StatusCode::kOk;
      } else if (first_live_ && !ordinary_ &&
                 (absl::IsFailedPrecondition(status) ||
                  absl::IsInvalidArgument(status))) {
        // We only guessed that it is a stream queue.
        ordinary_ = true;
        resume_at_.reset();
        continue;
      }
      if (!auto_ack_) waiting_.clear();
      // A queue that was there may only be late after a restart.
      if (stopping_ || status.ok() || IsFinal(status) ||
          (!first_live_ && !DaemonWentAway(status))) {
        break;
      }
      lock.unlock();
      if (std::exchange(logged, status.code()) != status.code()) {
        shared_.connection->Log("a consumer lost its stream and will reopen it",
                                status.message());
      }
      if (!WaitToReopen(pause, epoch)) break;
    }
    const std::lock_guard lock(mutex_);
    if (!stopping_) status_ = status;
    ended_ = true;
    changed_.notify_all();
  }

  // False if it is stopped meanwhile.
  bool WaitToReopen(Duration pause, uint64_t lost_epoch) {
    do {
      std::unique_lock lock(mutex_);
      if (changed_.wait_for(lock, pause, [&] { return stopping_; })) {
        return false;
      }
    } while (!shared_.declarations->Restore(lost_epoch));
    return true;
  }

  absl::Status ReadStream() {
    const auto context = shared_.connection->NewContext();
    std::unique_lock lock(mutex_);
    if (stopping_) return absl::OkStatus();
    context_ = context.get();
    const Position position = {resume_at_, first_live_, ordinary_};
    lock.unlock();

    const auto stream =
        OpenStream(*shared_.connection, *context, request_, position);
    for (Response response; stream->Read(&response);) Take(response);
    absl::Status status = FromGrpc(stream->Finish());
    lock.lock();
    if (origin_) shared_.settler->acks().Forget(origin_->consumer_id);
    context_ = nullptr;
    return status;
  }

  void Take(Response& response) {
    std::unique_lock lock(mutex_);
    if (!origin_) {
      origin_ = std::make_shared<const Receipt::Origin>(
          Receipt::Origin{shared_.settler, response.consumer_id()});
      if (!first_live_) first_live_ = std::chrono::system_clock::now();
    }
    if constexpr (requires { response.queue(); }) {
      if (!response.queue().empty()) {
        queue_ = response.queue();
        publishers_wait_ = response.publishers_wait();
      }
    }
    for (D& delivery : *response.mutable_deliveries()) {
      if (!resume_at_) resume_at_ = StreamOffset(delivery);
      ordinary_ = !resume_at_;
      waiting_.push_back(std::move(delivery));
    }
    if (!response.revoked_ids().empty()) {
      const absl::flat_hash_set<uint64_t> revoked(
          response.revoked_ids().begin(), response.revoked_ids().end());
      std::erase_if(waiting_, [&](const D& delivery) {
        return revoked.contains(delivery.delivery_id());
      });
    }
    shared_.settler->acks().Expect(origin_->consumer_id, *context_,
                                   waiting_.size());
    changed_.notify_all();
    // No prefetch holds back a stream that acks by itself; not reading does.
    if (auto_ack_) {
      changed_.wait(lock, [&] { return waiting_.empty() || closed_; });
    }
  }

  const Shared shared_;
  const Request request_;
  const bool auto_ack_;

  mutable std::mutex mutex_;  // Guards what follows.
  std::condition_variable changed_;
  grpc::ClientContext* context_ = nullptr;
  // Null unless live.
  std::shared_ptr<const Receipt::Origin> origin_;
  std::deque<D> waiting_;
  std::string queue_;
  // For a stream queue: the first offset that Next has not given.
  std::optional<int64_t> resume_at_;
  absl::Status status_;
  std::optional<std::chrono::system_clock::time_point> first_live_;
  // The queue has turned out to be no stream queue.
  bool ordinary_ = false;
  bool publishers_wait_ = false;
  bool stopping_ = false;
  bool closed_ = false;
  bool ended_ = false;

  std::thread thread_;
};

}  // namespace

std::optional<int64_t> StreamOffset(const v1::Delivery& delivery) {
  const auto& headers = delivery.message().headers();
  if (headers.empty()) return std::nullopt;
  const auto found = headers.find(kStreamOffset);
  if (found == headers.end() || !found->second.has_int_value()) {
    return std::nullopt;
  }
  return found->second.int_value();
}

absl::StatusOr<std::shared_ptr<Inbox<v1::Delivery>>> OpenReceiver(
    Shared shared, v1::ConsumeRequest request) {
  const bool auto_ack = request.auto_ack();
  return StreamReceiver<v1::ConsumeRequest, v1::ConsumeResponse,
                        v1::Delivery>::Open(std::move(shared),
                                            std::move(request), auto_ack);
}

absl::StatusOr<std::shared_ptr<Inbox<v1::Incoming>>> OpenReceiver(
    Shared shared, v1::ListenRequest request) {
  return StreamReceiver<v1::ListenRequest, v1::ListenResponse,
                        v1::Incoming>::Open(std::move(shared),
                                            std::move(request),
                                            /*auto_ack=*/false);
}

}  // namespace sidehare::client
