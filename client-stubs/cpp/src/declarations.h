#ifndef SIDEHARE_SRC_DECLARATIONS_H_
#define SIDEHARE_SRC_DECLARATIONS_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "sidehare/v1/admin.pb.h"

namespace sidehare::client {

class Connection;

// Run-time declarations, which a daemon forgets when it exits. They are
// repeated as soon as it is back. Thread-safe.
class Declarations {
 public:
  explicit Declarations(std::shared_ptr<Connection> connection);
  ~Declarations();

  absl::StatusOr<v1::DeclareResponse> Declare(v1::DeclareRequest request);
  absl::Status Unbind(const v1::UnbindRequest& request);
  absl::Status DeleteExchange(const v1::DeleteExchangeRequest& request);
  absl::StatusOr<v1::DeleteQueueResponse> DeleteQueue(
      const v1::DeleteQueueRequest& request);

  // A stream reads this before it opens. Once lost, it calls Restore with it
  // until that returns true, so that what it needs is declared before it
  // reopens, and only once for all streams.
  uint64_t epoch() const { return epoch_; }
  bool Restore(uint64_t lost_epoch);

 private:
  void Edit(const std::string& transport,
            const std::function<void(v1::Topology&)>& edit);
  // Restores for a client that has no stream to notice a restart.
  void Watch();

  const std::shared_ptr<Connection> connection_;
  std::atomic<uint64_t> epoch_ = 0;
  std::atomic<bool> closing_ = false;

  std::mutex mutex_;  // Guards what follows.
  std::vector<v1::DeclareRequest> declared_;
  std::thread watcher_;
};

}  // namespace sidehare::client

#endif  // SIDEHARE_SRC_DECLARATIONS_H_
