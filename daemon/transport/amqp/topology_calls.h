#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_TOPOLOGY_CALLS_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_TOPOLOGY_CALLS_H_

#include <set>
#include <string>

#include "daemon/transport/amqp/call_queue.h"
#include "daemon/transport/transport.h"

namespace sidehare::amqp {

// One thing to declare. It points into a Topology.
struct Declaration {
  // The exchange or queue; for a binding, its destination.
  const std::string& name() const {
    return queue != nullptr ? queue->name() : exchange->name();
  }
  bool auto_setup() const;
  // Such as `queue "orders"`.
  std::string ToString() const;

  // One of these two.
  const v1::Exchange* exchange = nullptr;
  const v1::Queue* queue = nullptr;
  const v1::Binding* binding = nullptr;
};

// Exchanges, then queues, then the bindings that are ours to make.
std::vector<Declaration> ListDeclarations(const v1::Topology& topology);

// Turns each change of topology into calls to the broker. Errors name their
// subject, and then give the broker's words.
class TopologyCalls {
 public:
  // `on_missing` hears of a replicated queue that Declare is about to create.
  TopologyCalls(EventLoop& loop, const TransportConfig& config,
                const Connector& connector, v1::Queue scratch,
                absl::AnyInvocable<void(const std::string&)> on_missing);

  void OnUp();
  void OnDown();

  // Only checks what is not `auto_setup`. With `settle_for_existing`, so it
  // does where this user may not declare.
  void Declare(const Declaration& declaration, bool settle_for_existing,
               Done done);

  // RabbitMQ writes a new quorum queue into its directory up to a second late.
  // Killed before that, it forgets the messages that the queue has confirmed.
  // This has the directory written now, if Declare may have made such a queue.
  void SecureNewQueues(Task done);

  // `exclusive` says that the queue is one of ours.
  void Unbind(const v1::UnbindRequest& request, bool exclusive, Done done);
  void DeleteExchange(const std::string& name, bool force, Done done);
  void DeleteQueue(const std::string& name, bool exclusive, bool force,
                   DoneWith<uint64_t> done);
  void PurgeQueue(const std::string& name, bool exclusive,
                  DoneWith<uint64_t> done);
  void GetQueue(const std::string& name, bool exclusive,
                DoneWith<QueueCounts> done);

 private:
  void DeclareOrCheck(const Declaration& declaration, bool settle_for_existing,
                      Done done);
  void DeleteScratch();
  void Call(bool exclusive, std::string subject, Method method,
            DoneWith<QueueCounts> done);

  CallQueue shared_;
  CallQueue exclusive_;
  const v1::Queue scratch_;
  absl::AnyInvocable<void(const std::string&)> on_missing_;
  // The `type` of each queue that is new since the last SecureNewQueues.
  std::set<std::string> new_types_;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_TOPOLOGY_CALLS_H_
