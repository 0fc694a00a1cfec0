#ifndef SIDEHARE_DAEMON_BUS_COPY_STORE_H_
#define SIDEHARE_DAEMON_BUS_COPY_STORE_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "daemon/bus/bus.h"
#include "daemon/bus/stamp.h"

namespace sidehare {

// Where a queue's parked messages are.
struct ParkingPlace {
  Endpoint* endpoint;
  v1::Queue queue;
  // Other queues' messages may be there too.
  bool shared;
};

// `owner` is as in Stamp.
ParkingPlace FindParkingPlace(const Bus& bus, Endpoint& origin,
                              const std::string& owner);

// Puts copies of messages into one transport's helper queues, and takes them on
// to their targets. A helper queue is declared when a copy comes back
// unroutable, so its first use and its deletion are one case.
//
// `original` must live until `done`. PERMISSION_DENIED means that the queue is
// missing and cannot be declared; `problems` then says what to create.
class CopyStore {
 public:
  CopyStore(Bus& bus, Endpoint& endpoint) : bus_(bus), endpoint_(endpoint) {}

  // For a Stamp's `due`.
  static int64_t DueAfter(Duration delay);

  // Into the longest wait that ends by `stamp.due`.
  void Wait(const Content& original, Stamp stamp, TimePoint deadline,
            Done done);
  // A message as it is, for a short time.
  void WaitUntouched(const Content& content, Done done);
  // Beside its queue, or on the failure transport.
  void Park(const Content& original, Stamp stamp, Done done);
  // To the stamp's target.
  void Release(const Content& original, const Stamp& stamp, Done done);

  TimePoint DefaultDeadline() const {
    return Now() + endpoint_.config.publish_timeout;
  }
  // By helper queue.
  const std::map<std::string, std::string>& problems() const {
    return problems_;
  }

 private:
  struct Job {
    // Both are asked again after a declaration, which takes time.
    absl::AnyInvocable<v1::Queue()> queue;
    absl::AnyInvocable<Content()> copy;
    TimePoint deadline;
    Done done;
    int declarations = 0;
  };

  void Put(std::unique_ptr<Job> job);
  void Declare(const v1::Queue& queue, Done done);
  void Finish(Job& job, const std::string& queue, absl::Status status);

  Bus& bus_;
  Endpoint& endpoint_;
  absl::flat_hash_map<std::string, std::vector<Done>> declaring_;
  std::map<std::string, std::string> problems_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_COPY_STORE_H_
