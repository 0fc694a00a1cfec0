#ifndef SIDEHARE_DAEMON_BUS_PUBLISH_BATCH_H_
#define SIDEHARE_DAEMON_BUS_PUBLISH_BATCH_H_

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "daemon/bus/publish.h"

namespace sidehare {

// The messages of one request, each of which succeeds or fails alone. Filter
// comes first, then Send. Their `done` may run before they return, and the
// batch must live until it does.
class Batch {
 public:
  enum class WhenFull : uint8_t { kRefuse, kAccept };

  Batch(Bus& bus, PublishRequests requests, const Caller& caller);

  // Runs each message through the middleware of its bus.
  void Filter(Task done);
  // `done` may destroy the batch.
  void Send(WhenFull when_full, Task done);

  PublishFailures TakeFailures();
  const std::string& first_message_id() const { return first_message_id_; }
  size_t size() const { return slots_.size(); }
  TimePoint start() const { return start_; }
  size_t bytes() const { return bytes_; }
  // Whether the transports that it uses could buffer more.
  bool LeftRoom() const;

 private:
  struct Slot {
    Endpoint* endpoint = nullptr;
    size_t bytes = 0;
    bool failed = false;
  };
  // The messages that go through one chain.
  struct Group {
    std::shared_ptr<const Chain> chain;
    Passage passage;
    std::vector<int> indices;
  };

  void FailFiltered();
  absl::Status SendOne(int index, WhenFull when_full);
  void OnOutcome(int index, const absl::Status& status);
  void Fail(int index, const absl::Status& status);
  void FinishOne();
  void RecordLatency() const;

  Bus& bus_;
  PublishRequests requests_;
  const Caller caller_;
  const TimePoint start_ = Now();
  size_t bytes_ = 0;
  std::vector<Slot> slots_;
  std::list<Group> groups_;
  std::vector<const Endpoint*> endpoints_;
  std::string first_message_id_;
  PublishFailures failures_;
  size_t unfinished_ = 0;
  Task done_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_PUBLISH_BATCH_H_
