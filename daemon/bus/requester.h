#ifndef SIDEHARE_DAEMON_BUS_REQUESTER_H_
#define SIDEHARE_DAEMON_BUS_REQUESTER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "daemon/bus/bus.h"
#include "daemon/bus/values.h"
#include "sidehare/v1/messaging.pb.h"

namespace sidehare {

// Matches replies to requests, through an exclusive queue that gets a new name
// on each connection.
class Requester : private Subscriber {
 public:
  // How a request says where its reply goes.
  struct Scheme {
    std::string queue_prefix;
    // Adds to the reply queue, which is the topology's only one.
    absl::AnyInvocable<void(v1::Topology&)> complete = [](v1::Topology&) {};
    absl::AnyInvocable<void(v1::Message& request, const std::string& queue,
                            const std::string& correlation)>
        address;
    absl::AnyInvocable<std::string(const v1::Message& reply)> correlation_of;
  };

  Requester(Bus& bus, Endpoint& endpoint, Scheme scheme);

  // `request` names this requester's transport. Waits for `timeout` at most.
  // Returns a task that abandons the call, for a caller that has gone.
  Task Ask(v1::PublishRequest request, Caller caller, Duration timeout,
           DoneWith<v1::Message> done);

 private:
  struct Question {
    // Until it is sent.
    std::optional<v1::PublishRequest> request;
    std::string bus;
    Caller caller;
    size_t bytes = 0;
    DoneWith<v1::Message> done;
  };

  SubscriptionPlan Plan(uint64_t connection) override;
  void OnLive(const std::string& queue) override;
  void OnDelivery(Inbound inbound) override;
  void OnInterrupted(const absl::Status& why) override;

  void Send(const std::string& id);
  // Forgets the question. Null if it has been answered.
  std::unique_ptr<Question> Take(const std::string& id);
  void Fail(const std::string& id, absl::Status status);
  void Charge(Question& question, size_t bytes);
  void ArmTimer();
  void Expire();

  Bus& bus_;
  Endpoint& endpoint_;
  Scheme scheme_;
  std::optional<uint64_t> connection_;
  std::string queue_;
  // Why the reply queue is not being consumed; empty if it is.
  std::string problem_ = "the reply queue is not ready";
  // By correlation id.
  absl::flat_hash_map<std::string, std::unique_ptr<Question>> questions_;
  absl::btree_set<std::pair<TimePoint, std::string>> deadlines_;
  Timer timer_;
  std::unique_ptr<Subscription> subscription_;
};

// MessagingService.Request. Returns as Requester::Ask does.
Task Request(Bus& bus, v1::PublishRequest request, const Caller& caller,
             DoneWith<v1::Message> done);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_REQUESTER_H_
