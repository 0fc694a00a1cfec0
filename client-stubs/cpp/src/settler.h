#ifndef SIDEHARE_SRC_SETTLER_H_
#define SIDEHARE_SRC_SETTLER_H_

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "sidehare/v1/messaging.pb.h"

namespace sidehare::client {

class Connection;

// Tells the daemon what became of deliveries. No call is repeated: if the
// daemon has gone, so have its deliveries, which then come again. Thread-safe.
class Settler {
 public:
  explicit Settler(std::shared_ptr<Connection> connection);
  ~Settler();

  // Sent by a thread of its own, with all others that come during one call.
  void Ack(const std::string& consumer_id, uint64_t delivery_id);
  // Waits until the acks so far have been sent.
  void Flush();

  // These wait for the daemon.
  absl::Status Send(const v1::NackRequest& request);
  absl::Status Send(const v1::ReplyRequest& request);
  absl::Status Send(const v1::StopConsumerRequest& request);

 private:
  void Run();

  const std::shared_ptr<Connection> connection_;

  std::mutex mutex_;  // Guards what follows.
  std::condition_variable work_;
  std::condition_variable progress_;
  absl::flat_hash_map<std::string, v1::AckRequest> acks_;
  uint64_t accepted_ = 0;
  uint64_t sent_ = 0;
  bool closing_ = false;

  std::thread thread_;
};

}  // namespace sidehare::client

#endif  // SIDEHARE_SRC_SETTLER_H_
