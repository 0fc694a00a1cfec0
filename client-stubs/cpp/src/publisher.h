#ifndef SIDEHARE_SRC_PUBLISHER_H_
#define SIDEHARE_SRC_PUBLISHER_H_

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "sidehare/v1/messaging.pb.h"

namespace sidehare::client {

class Connection;
class Declarations;

// Puts all publishes on one PublishStream. A message is written at once if the
// stream is free; those that come while it is busy form the next batch.
// Thread-safe.
class Publisher {
 public:
  using Done = std::function<void(absl::StatusOr<std::string>)>;

  Publisher(std::shared_ptr<Connection> connection,
            std::shared_ptr<Declarations> declarations);
  ~Publisher();

  // As in Client.
  void Publish(v1::PublishRequest request, Done done);
  void Flush();
  // Refuses new messages, and waits for the outcome of the rest.
  void Close();

 private:
  // Enough to spread the cost of a write thin.
  static constexpr size_t kMaxBatchBytes = size_t{256} << 10;
  static constexpr size_t kMaxBatchMessages = 1000;

  struct Batch {
    v1::PublishStreamRequest request;
    // One for each message. Empty once the batch has timed out.
    std::vector<Done> callbacks;
    size_t bytes = 0;
    std::chrono::steady_clock::time_point begun;
    bool ever_sent = false;
  };
  struct Stream;

  // These run on `thread_`.
  void Run();
  absl::Status RunStream();
  void OnResponse(const v1::PublishStreamResponse& response);
  void OnStreamEnd(const absl::Status& status);
  void ExpireOverdue();
  void Finish(Batch batch,
              const std::function<absl::Status(size_t)>& status_of);

  // These need `mutex_`.
  bool HasRoomFor(size_t bytes) const;
  void WriteNext();

  const std::shared_ptr<Connection> connection_;
  const std::shared_ptr<Declarations> declarations_;

  std::mutex mutex_;  // Guards what follows.
  std::condition_variable changed_;
  std::deque<Batch> sent_;
  std::deque<Batch> unsent_;
  // Null while there is none.
  Stream* stream_ = nullptr;
  // The largest request that the daemon is known to take.
  size_t proven_bytes_ = kMaxBatchBytes;
  size_t buffered_bytes_ = 0;
  uint64_t accepted_ = 0;
  uint64_t finished_ = 0;
  bool closing_ = false;

  std::thread thread_;
};

}  // namespace sidehare::client

#endif  // SIDEHARE_SRC_PUBLISHER_H_
