#include "src/acks.h"

#include <atomic>
#include <optional>
#include <utility>

#include "src/connection.h"

namespace sidehare::client {
namespace {

// While deliveries come thick and fast, an ack waits this long at most for
// company.
constexpr Duration kPatience{5};

}  // namespace

// Its destructor waits for the stream's end, which alone tells that the daemon
// has applied the acks.
class Acks::Stream {
 public:
  Stream(Acks& owner, std::shared_ptr<grpc::ClientContext> context)
      : owner_(owner),
        context_(std::move(context)),
        call_(owner.connection_->messaging().AckStream(context_.get())),
        reader_([this] { Read(); }) {}

  ~Stream() {
    {
      const std::lock_guard lock(mutex_);
      if (!ended_) call_->WritesDone();
    }
    reader_.join();
  }

  bool ended() const { return ended_; }

  void Write(const v1::AckStreamRequest& request) {
    const std::lock_guard lock(mutex_);
    if (ended_) return owner_.Abandon({request.consumer_id()}, status_);
    senders_.insert(request.consumer_id());
    // A failure ends the stream, and Read learns the cause.
    call_->Write(request);
  }

 private:
  void Read() {
    for (v1::AckStreamResponse stale; call_->Read(&stale);) {
    }
    const std::lock_guard lock(mutex_);
    ended_ = true;
    status_ = FromGrpc(call_->Finish());
    if (!status_.ok()) owner_.Abandon(senders_, status_);
  }

  Acks& owner_;
  const std::shared_ptr<grpc::ClientContext> context_;
  const std::unique_ptr<
      grpc::ClientReaderWriter<v1::AckStreamRequest, v1::AckStreamResponse>>
      call_;

  std::mutex mutex_;  // Guards writing, and what follows.
  absl::flat_hash_set<std::string> senders_;
  absl::Status status_;
  std::atomic<bool> ended_ = false;

  std::thread reader_;
};

Acks::Acks(std::shared_ptr<Connection> connection)
    : connection_(std::move(connection)), thread_([this] { Run(); }) {}

Acks::~Acks() {
  Flush();
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  work_.notify_one();
  thread_.join();
}

void Acks::Expect(const std::string& consumer_id, grpc::ClientContext& stream,
                  size_t waiting) {
  const std::lock_guard lock(mutex_);
  // The other half keeps the handlers busy until more have come.
  consumers_[consumer_id] = {&stream, waiting / 2};
}

void Acks::Forget(const std::string& consumer_id) {
  const std::lock_guard lock(mutex_);
  consumers_.erase(consumer_id);
  due_.erase(consumer_id);
}

void Acks::Add(const std::string& consumer_id, uint64_t delivery_id) {
  std::unique_lock lock(mutex_);
  const auto consumer = consumers_.find(consumer_id);
  if (consumer == consumers_.end()) return;
  const bool first = due_.empty();
  auto& ids = *due_[consumer_id].mutable_delivery_ids();
  ids.Add(delivery_id);
  const bool enough =
      std::cmp_greater_equal(ids.size(), consumer->second.worth_a_request);
  const bool wake = (enough && !std::exchange(urgent_, true)) || first;
  lock.unlock();
  if (wake) work_.notify_one();
}

void Acks::Flush() {
  std::unique_lock lock(mutex_);
  const uint64_t goal = ++flushes_asked_;
  urgent_ = true;
  work_.notify_one();
  while (!progress_.wait_for(lock, kCallTimeout,
                             [&] { return flushes_done_ >= goal; })) {
    if (context_ != nullptr) context_->TryCancel();
  }
}

void Acks::Run() {
  std::optional<Stream> stream;
  std::unique_lock lock(mutex_);
  for (;;) {
    work_.wait(lock, [&] { return closing_ || urgent_ || !due_.empty(); });
    if (closing_) return;
    work_.wait_for(lock, kPatience, [&] { return urgent_; });
    urgent_ = false;
    auto due = std::exchange(due_, {});
    const uint64_t flushes = flushes_asked_;
    const bool flush = flushes > flushes_done_;
    const bool open = !due.empty() && (!stream || stream->ended());
    if (open) context_ = connection_->NewContext();
    const auto context = context_;
    lock.unlock();

    if (open) stream.emplace(*this, context);
    for (auto& [consumer_id, request] : due) {
      request.set_consumer_id(consumer_id);
      if (stream) stream->Write(request);
    }
    if (flush) stream.reset();

    lock.lock();
    flushes_done_ = flushes;
    if (flush) progress_.notify_all();
  }
}

void Acks::Abandon(const absl::flat_hash_set<std::string>& consumer_ids,
                   const absl::Status& why) {
  bool any = false;
  std::unique_lock lock(mutex_);
  for (const auto& [id, consumer] : consumers_) {
    if (!consumer_ids.contains(id)) continue;
    consumer.stream->TryCancel();
    any = true;
  }
  lock.unlock();
  if (!any) return;
  connection_->Log(
      "cannot settle deliveries, so their messages will come again",
      why.message());
}

}  // namespace sidehare::client
