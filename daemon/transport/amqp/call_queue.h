#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_CALL_QUEUE_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_CALL_QUEUE_H_

#include <deque>
#include <memory>

#include "daemon/base/event_loop.h"
#include "daemon/transport/amqp/channel.h"
#include "daemon/transport/amqp/connector.h"

namespace sidehare::amqp {

// Makes declarations and admin calls one at a time, so that a refusal, which
// closes the channel or the connection, fails that call alone.
class CallQueue : private Channel::Listener {
 public:
  enum class Via : uint8_t {
    // Opened on demand, and closed when idle.
    kOwnConnection,
    // The owner of our exclusive queues: no other connection may touch them.
    kConsumingConnection,
  };

  CallQueue(EventLoop& loop, const TransportConfig& config,
            const Connector& connector, Via via);

  // Waits for the broker up to `publish_timeout`. `done` runs in a later turn.
  void Call(Method method, DoneWith<QueueCounts> done);

  void OnUp() { Pump(); }
  // Fails every call made so far.
  void OnDown();

 private:
  struct Waiting {
    Method method;
    TimePoint deadline;
    DoneWith<QueueCounts> done;
  };

  void OnChannelClosed(absl::Status why) override;
  void OnOwnConnectionClosed(const absl::Status& why);
  void OnTimeout();
  // Null if it is not open yet.
  Connection* OpenConnection();
  void Pump();
  void Finish(absl::StatusOr<QueueCounts> result);
  void FailAll(const absl::Status& why);

  EventLoop& loop_;
  const TransportConfig& config_;
  const Connector& connector_;
  const Via via_;
  std::unique_ptr<Connection> own_;
  std::unique_ptr<Channel> channel_;
  std::deque<Waiting> calls_;
  // Whether the first of `calls_` has been sent.
  bool sent_ = false;
  // The first call's deadline, or with none, the end of the idle time.
  Timer timer_;
  DeferredTask pump_;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_CALL_QUEUE_H_
