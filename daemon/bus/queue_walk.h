#ifndef SIDEHARE_DAEMON_BUS_QUEUE_WALK_H_
#define SIDEHARE_DAEMON_BUS_QUEUE_WALK_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "daemon/bus/bus.h"

namespace sidehare {

// Goes once through the messages that a queue holds, removes those that its
// visitor is done with, and leaves the rest in their order.
//
// AMQP cannot browse, so it consumes a page at a time, and holds what it leaves
// unacked, without the bodies, until the end. One walk reads a queue at a time.
class QueueWalk : public std::enable_shared_from_this<QueueWalk> {
 public:
  class Visitor {
   public:
    virtual ~Visitor() = default;
    // `decided` says whether to remove the message. It may run later.
    virtual void Visit(Inbound inbound,
                       absl::AnyInvocable<void(bool)> decided) = 0;
    // It needs to see no more.
    virtual bool satisfied() const = 0;
    // It can take another page. If not, Resume must follow.
    virtual bool has_room() const = 0;
    virtual void OnPageDone() = 0;
    virtual void OnEnd(absl::Status status) = 0;
  };

  // It keeps itself alive until it has called OnEnd.
  static std::shared_ptr<QueueWalk> Start(Bus& bus, Endpoint& endpoint,
                                          std::string queue,
                                          std::shared_ptr<Visitor> visitor);
  QueueWalk(Bus& bus, Endpoint& endpoint, std::string queue,
            std::shared_ptr<Visitor> visitor);
  ~QueueWalk();

  void Resume() { advance_.Schedule(); }

 private:
  class Page;

  // A missing queue is an empty one.
  void Count(absl::AnyInvocable<void(QueueCounts)> next);
  void WaitForTurn();
  void OpenPage();
  void OnDelivery(Page& page, Inbound inbound);
  void WatchForSilence();
  bool seen_enough() const;
  void Advance();
  void ReturnPages();
  void AwaitCount(uint64_t messages, TimePoint patience);
  void End();

  Bus& bus_;
  Endpoint& endpoint_;
  const std::string queue_;
  const std::string lock_name_;
  std::shared_ptr<Visitor> visitor_;
  std::shared_ptr<QueueWalk> self_;
  TimePoint turn_deadline_;
  bool locked_ = false;
  bool walking_ = false;

  // Of those that were there at the start.
  uint64_t unseen_ = 0;
  // The last one had been delivered before.
  bool in_returned_part_ = true;
  uint64_t undecided_ = 0;
  absl::Status status_;
  std::deque<std::unique_ptr<Page>> pages_;
  Timer timer_;
  DeferredTask advance_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_QUEUE_WALK_H_
