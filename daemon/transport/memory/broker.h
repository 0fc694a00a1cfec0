#ifndef SIDEHARE_DAEMON_TRANSPORT_MEMORY_BROKER_H_
#define SIDEHARE_DAEMON_TRANSPORT_MEMORY_BROKER_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "daemon/transport/memory/exchanges.h"
#include "daemon/transport/memory/queue.h"

namespace sidehare::memory {

inline constexpr size_t kMaxFirstUseQueues = 10'000;

// The part that RabbitMQ plays for the AMQP transport: it holds the queues, and
// routes messages into them. It calls no code outside the transport.
class Broker final : public QueueHost {
 public:
  // With `first_use`, it makes a queue when one is first named. `on_change` is
  // called when a queue or exchange has been made or deleted.
  Broker(EventLoop& loop, size_t max_stored_bytes, bool first_use,
         Task on_change);

  Exchanges& exchanges() { return exchanges_; }
  Store& store() { return store_; }

  absl::Status Publish(Publication publication);

  absl::Status DeclareExchange(const v1::Exchange& definition);
  absl::Status DeleteExchange(const std::string& name, bool force);

  // Without its bindings. A queue that was made on first use takes on the first
  // definition that it is given.
  absl::Status DeclareQueue(const v1::Queue& definition);
  absl::Status Bind(const Destination& destination, const v1::Binding& binding);

  // Keep the result only as a weak pointer: a deleted queue must end.
  absl::StatusOr<std::shared_ptr<Queue>> FindQueue(const std::string& name);
  absl::StatusOr<std::shared_ptr<Queue>> FindOrMakeQueue(
      const std::string& name);

  // Returns how many messages went with it.
  absl::StatusOr<uint64_t> DeleteQueue(const std::string& name, bool force);
  void Remove(const std::string& queue) override;

  // Deletes all queues. From then on, all that needs one is UNAVAILABLE.
  void Close();
  absl::Status CheckOpen() const;

 private:
  bool Forward(DeadLetter letter, bool all_or_none) override;

  absl::StatusOr<std::vector<Queue*>> Route(const Message& message,
                                            const RawProperties& properties);
  // Fails if a queue had no room. The others have the message all the same.
  absl::Status Enqueue(Message message, const std::vector<Queue*>& queues);
  absl::Status MakeOnFirstUse(const std::string& name);

  EventLoop& loop_;
  const bool first_use_;
  Task on_change_;
  bool closed_ = false;
  Store store_;
  Exchanges exchanges_;
  absl::flat_hash_map<std::string, std::shared_ptr<Queue>> queues_;
  absl::flat_hash_set<std::string> made_on_first_use_;
};

}  // namespace sidehare::memory

#endif  // SIDEHARE_DAEMON_TRANSPORT_MEMORY_BROKER_H_
