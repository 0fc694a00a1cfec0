#ifndef SIDEHARE_SRC_ACKS_H_
#define SIDEHARE_SRC_ACKS_H_

#include <grpcpp/client_context.h>

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "sidehare/v1/messaging.pb.h"

namespace sidehare::client {

class Connection;

// Sends every ack of a client on one stream, from a thread of its own. The
// first ack opens it, also after a flush or a failure has ended one.
// Thread-safe.
class Acks {
 public:
  explicit Acks(std::shared_ptr<Connection> connection);
  ~Acks();

  // Says that a consumer has `waiting` deliveries to start. Until Forget, its
  // `stream` is cancelled if its acks may have been lost, which would otherwise
  // use up its prefetch.
  void Expect(const std::string& consumer_id, grpc::ClientContext& stream,
              size_t waiting);
  void Forget(const std::string& consumer_id);

  void Add(const std::string& consumer_id, uint64_t delivery_id);
  // Waits until the daemon has applied the acks so far, or they are lost.
  void Flush();

 private:
  class Stream;
  struct Consumer {
    grpc::ClientContext* stream = nullptr;
    size_t worth_a_request = 0;
  };

  void Run();
  void Abandon(const absl::flat_hash_set<std::string>& consumer_ids,
               const absl::Status& why);

  const std::shared_ptr<Connection> connection_;

  std::mutex mutex_;  // Guards what follows.
  std::condition_variable work_;
  std::condition_variable progress_;
  absl::flat_hash_map<std::string, Consumer> consumers_;
  absl::flat_hash_map<std::string, v1::AckStreamRequest> due_;
  // Of the last stream.
  std::shared_ptr<grpc::ClientContext> context_;
  uint64_t flushes_asked_ = 0;
  uint64_t flushes_done_ = 0;
  bool urgent_ = false;
  bool closing_ = false;

  std::thread thread_;
};

}  // namespace sidehare::client

#endif  // SIDEHARE_SRC_ACKS_H_
