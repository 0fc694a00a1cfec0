#ifndef SIDEHARE_DAEMON_BUS_COPY_STORE_H_
#define SIDEHARE_DAEMON_BUS_COPY_STORE_H_

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "daemon/bus/bus.h"
#include "daemon/bus/stamp.h"

namespace sidehare {

// Where a queue's parked messages are.
struct ParkingPlace {
  Endpoint* endpoint;
  std::string queue;
  // Other queues' messages may be there too.
  bool shared;
};

// `owner` is as in Stamp.
ParkingPlace FindParkingPlace(const Bus& bus, Endpoint& origin,
                              const std::string& owner);

// RemoveStamp, for a message from `transport`. Any publisher can write a stamp,
// so the `user_id` in one counts only if our own broker user has signed it.
absl::StatusOr<std::optional<Stamp>> OpenCopy(const Transport& transport,
                                              Content& content);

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
  void Release(const Content& original, Stamp stamp, Done done);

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
    absl::AnyInvocable<std::string()> queue;
    absl::AnyInvocable<Content()> copy;
    TimePoint deadline;
    Done done;
    int refusals = 0;
  };
  using JobPtr = std::unique_ptr<Job>;

  // One helper queue. Until it is known to be there, one copy at a time goes to
  // it and the rest wait, which keeps their order.
  struct Line {
    explicit Line(EventLoop& loop) : pause(loop) {}

    bool proven = false;
    bool probing = false;
    std::deque<JobPtr> waiting;
    Timer pause;
  };

  Content SignedCopy(const Content& original, Stamp& stamp) const;
  void Put(JobPtr job);
  void Send(const std::string& queue, Line& line, JobPtr job, bool probe);
  v1::Queue Definition(const std::string& queue) const;
  void Declare(const v1::Queue& queue, Line& line, JobPtr job);
  void EndProbe(Line& line, bool proven);
  void Finish(Job& job, const std::string& queue, absl::Status status);

  Bus& bus_;
  Endpoint& endpoint_;
  std::map<std::string, Line> lines_;
  std::map<std::string, std::string> problems_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_COPY_STORE_H_
