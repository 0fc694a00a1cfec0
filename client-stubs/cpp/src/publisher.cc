#include "src/publisher.h"

#include <grpcpp/completion_queue.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "src/connection.h"
#include "src/declarations.h"
#include "src/text.h"

namespace sidehare::client {
namespace {

// How often timeouts are looked for, and so how far apart in age the messages
// of one batch may be.
constexpr Duration kTick{250};

}  // namespace

struct Publisher::Stream {
  std::unique_ptr<grpc::ClientContext> context;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<v1::PublishStreamRequest,
                                                v1::PublishStreamResponse>>
      call;
  // Starting the call counts as a write. Its address tags writes.
  bool writing = true;
  bool broken = false;
};

Publisher::Publisher(std::shared_ptr<Connection> connection,
                     std::shared_ptr<Declarations> declarations)
    : connection_(std::move(connection)),
      declarations_(std::move(declarations)),
      thread_([this] { Run(); }) {}

Publisher::~Publisher() {
  Close();
  thread_.join();
}

void Publisher::Publish(v1::PublishRequest request, Done done) {
  if (absl::Status status = Prepare(request); !status.ok()) {
    done(std::move(status));
    return;
  }
  const size_t bytes = request.ByteSizeLong();

  std::unique_lock lock(mutex_);
  // Every batch ends by its timeout, so room comes. A callback cannot wait for
  // it, as its own thread is the one that makes room.
  if (std::this_thread::get_id() != thread_.get_id()) {
    changed_.wait(lock, [&] { return closing_ || HasRoomFor(bytes); });
  }
  if (closing_) {
    lock.unlock();
    done(ClosedError());
    return;
  }
  const Clock::time_point now = Clock::now();
  if (unsent_.empty() || unsent_.back().ever_sent ||
      unsent_.back().callbacks.size() == kMaxBatchMessages ||
      unsent_.back().bytes + bytes > kMaxBatchBytes ||
      now - unsent_.back().begun > kTick) {
    unsent_.emplace_back().begun = now;
  }
  Batch& batch = unsent_.back();
  *batch.request.add_messages() = std::move(request);
  batch.callbacks.push_back(std::move(done));
  batch.bytes += bytes;
  buffered_bytes_ += bytes;
  ++accepted_;
  if (stream_ != nullptr) {
    WriteNext();
  } else {
    changed_.notify_all();
  }
}

void Publisher::Flush() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&, goal = accepted_] { return finished_ >= goal; });
}

void Publisher::Close() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
  changed_.wait(lock, [&] { return finished_ == accepted_; });
  if (stream_ != nullptr) stream_->context->TryCancel();
}

bool Publisher::HasRoomFor(size_t bytes) const {
  const Options& options = connection_->options();
  return accepted_ == finished_ ||
         (accepted_ - finished_ < options.max_buffered_messages &&
          buffered_bytes_ + bytes <= options.max_buffered_bytes);
}

void Publisher::WriteNext() {
  if (stream_->writing || stream_->broken || unsent_.empty()) return;
  // A request past the daemon's limit ends the stream. One that might be goes
  // alone, so that it neither fails nor duplicates its neighbours.
  if (!sent_.empty() &&
      std::max(sent_.back().bytes, unsent_.front().bytes) > proven_bytes_) {
    return;
  }
  Batch& batch = sent_.emplace_back(std::move(unsent_.front()));
  unsent_.pop_front();
  batch.ever_sent = true;
  stream_->writing = true;
  stream_->call->Write(batch.request, &stream_->writing);
}

void Publisher::Run() {
  std::optional<uint64_t> lost_epoch;
  for (;;) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return closing_ || !unsent_.empty(); });
      if (unsent_.empty()) return;
    }
    if (lost_epoch) {
      std::this_thread::sleep_for(kRetryPause);
      ExpireOverdue();
      if (!declarations_->Restore(*lost_epoch)) continue;
    }
    lost_epoch = declarations_->epoch();
    OnStreamEnd(RunStream());
  }
}

absl::Status Publisher::RunStream() {
  grpc::CompletionQueue events;
  Stream stream = {.context = connection_->NewContext()};
  stream.call = connection_->messaging().AsyncPublishStream(
      stream.context.get(), &events, &stream.writing);
  v1::PublishStreamResponse response;
  bool reading = true;
  stream.call->Read(&response, &reading);

  std::unique_lock lock(mutex_);
  stream_ = &stream;
  if (closing_ && unsent_.empty()) stream.context->TryCancel();
  void* tag = nullptr;
  bool ok = false;
  while (reading || stream.writing) {
    lock.unlock();
    const bool happened =
        events.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + kTick) ==
        grpc::CompletionQueue::GOT_EVENT;
    if (happened && ok && tag == &reading) {
      OnResponse(response);
      stream.call->Read(&response, &reading);
    }
    ExpireOverdue();
    lock.lock();
    if (!happened) continue;
    if (tag == &stream.writing) stream.writing = false;
    if (tag == &reading) reading = ok;
    if (!ok) stream.broken = true;
    WriteNext();
  }
  stream_ = nullptr;
  lock.unlock();

  grpc::Status status;
  stream.call->Finish(&status, &status);
  events.Shutdown();
  while (events.Next(&tag, &ok)) {
  }
  return FromGrpc(status);
}

void Publisher::OnResponse(const v1::PublishStreamResponse& response) {
  std::unique_lock lock(mutex_);
  if (sent_.empty()) return;
  Batch batch = std::move(sent_.front());
  sent_.pop_front();
  proven_bytes_ = std::max(proven_bytes_, batch.bytes);
  lock.unlock();

  absl::flat_hash_map<size_t, absl::Status> failures;
  for (const v1::PublishFailure& failure : response.failures()) {
    failures[failure.index()] = absl::Status(
        static_cast<absl::StatusCode>(failure.code()), failure.reason());
  }
  Finish(std::move(batch), [&](size_t index) {
    const auto found = failures.find(index);
    return found == failures.end() ? absl::OkStatus() : found->second;
  });
}

void Publisher::OnStreamEnd(const absl::Status& status) {
  std::unique_lock lock(mutex_);
  std::deque<Batch> unanswered = std::exchange(sent_, {});
  if (status.ok() || DaemonWentAway(status)) {
    std::erase_if(unanswered,
                  [](const Batch& batch) { return batch.callbacks.empty(); });
    unsent_.insert(unsent_.begin(), std::make_move_iterator(unanswered.begin()),
                   std::make_move_iterator(unanswered.end()));
    return;
  }
  // Refused before the first write, as a wrong token is.
  if (unanswered.empty()) unanswered.swap(unsent_);
  lock.unlock();
  for (Batch& batch : unanswered) {
    Finish(std::move(batch), [&](size_t) { return status; });
  }
}

void Publisher::ExpireOverdue() {
  const Clock::time_point limit =
      Clock::now() - connection_->options().publish_timeout - kTick;
  std::vector<Batch> overdue;
  {
    const std::lock_guard lock(mutex_);
    // An emptied batch keeps its place, as its response may still come.
    for (Batch& batch : sent_) {
      if (batch.begun > limit) break;
      if (batch.callbacks.empty()) continue;
      overdue.push_back(
          std::exchange(batch, {.bytes = batch.bytes, .begun = batch.begun}));
    }
    while (!unsent_.empty() && unsent_.front().begun <= limit) {
      overdue.push_back(std::move(unsent_.front()));
      unsent_.pop_front();
    }
  }
  for (Batch& batch : overdue) {
    absl::Status status =
        batch.ever_sent
            ? absl::DeadlineExceededError(
                  "publish: no answer from the daemon in time; the message may "
                  "have been queued, so a retry may duplicate it")
            : absl::UnavailableError(
                  "publish: the daemon is away or is not reading; the message "
                  "was not sent");
    Finish(std::move(batch), [&](size_t) { return status; });
  }
}

void Publisher::Finish(Batch batch,
                       const std::function<absl::Status(size_t)>& status_of) {
  if (batch.callbacks.empty()) return;
  size_t index = 0;
  for (v1::PublishRequest& request : *batch.request.mutable_messages()) {
    const Done& done = batch.callbacks[index];
    if (absl::Status status = status_of(index++); status.ok()) {
      done(std::move(*request.mutable_message()->mutable_message_id()));
    } else {
      done(std::move(status));
    }
  }
  const std::lock_guard lock(mutex_);
  finished_ += batch.callbacks.size();
  buffered_bytes_ -= batch.bytes;
  changed_.notify_all();
}

}  // namespace sidehare::client
