#ifndef SIDEHARE_DAEMON_BUS_DISPATCHER_H_
#define SIDEHARE_DAEMON_BUS_DISPATCHER_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "daemon/bus/bus.h"
#include "daemon/bus/settler.h"
#include "daemon/bus/values.h"
#include "daemon/bus/work.h"

namespace sidehare {

class Consumer;

// Hands one subscription's deliveries to streams, after the checks and the
// middleware that every delivery passes. Its consumers share it; it lives on
// after the last one only until copies that are on their way are confirmed.
//
// A subclass says what to consume, and may replace the choice of a stream, the
// meaning of a failure, and the form of a reply.
class Dispatcher : public Subscriber,
                   public std::enable_shared_from_this<Dispatcher> {
 public:
  // `bus_name` is that of an existing bus, or empty.
  Dispatcher(Bus& bus, Endpoint& endpoint, SubscribeOptions options,
             std::string bus_name);

  // For Consumer. The first to attach starts the subscription, and the last to
  // detach cancels it for good.
  void Attach(Consumer& consumer);
  // No more deliveries for it. It still hears of interruptions.
  void Detach(Consumer& consumer);
  void Forget(Consumer& consumer);
  // False once it is cancelled: another stream then needs a new dispatcher.
  bool accepts_consumers() const { return !cancelled_; }

  // By default, as the retry strategy and the proto's NackAction say.
  virtual void Fail(WorkPtr work, const Failure& failure, Receipt receipt);

  // The publish that answers `work`. By default, AMQP's reply_to and
  // correlation_id. An error leaves the delivery unsettled.
  virtual absl::StatusOr<v1::PublishRequest> BuildReply(const Work& work,
                                                        v1::ReplyRequest reply);
  // Publishes that, and then acks. A subclass may fail the delivery instead.
  virtual void Answer(Consumer& consumer, Work& work, v1::ReplyRequest reply,
                      const Caller& caller, Done done);

  // Takes a delivery through the middleware and to a stream, also once more.
  void Admit(WorkPtr work);

  Bus& bus() const { return bus_; }
  Endpoint& endpoint() const { return endpoint_; }
  Subscription& subscription() const { return *subscription_; }
  Settler& settler() { return settler_; }
  const std::string& bus_name() const { return bus_name_; }
  // Empty until it has been live.
  const std::string& queue() const { return queue_; }
  // As this daemon declares it; with only its name if it doesn't.
  const v1::Queue& definition() const { return definition_; }
  // Why it is not receiving; empty if it is.
  const std::string& problem() const { return problem_; }
  // Whether settling `work` still means anything.
  bool Holds(const Work& work) const { return work.epoch == epoch_; }

 protected:
  // Gives `work`, whose view is ready, to one of consumers() or disposes of it.
  // There is at least one. By default, the first.
  virtual void Route(WorkPtr work);
  // `consumer` has left consumers().
  virtual void OnDetached(Consumer& /*consumer*/) {}
  // Consumers that take deliveries, oldest first.
  const std::vector<Consumer*>& consumers() const { return receiving_; }

  void OnLive(const std::string& queue) override;
  void OnInterrupted(const absl::Status& why) override;

 private:
  // Deliveries that are in the middleware together.
  struct Round {
    std::shared_ptr<const Chain> chain;
    std::vector<WorkPtr> works;
    Passage passage;
    bool finished = false;
  };

  void OnDelivery(Inbound inbound) final;
  // An error is the reason to park it.
  absl::Status BuildView(Work& work) const;
  absl::Status CheckReturns(const Work& work) const;
  void StartRound();
  void FinishRounds();
  void Hand(WorkPtr work);

  Bus& bus_;
  Endpoint& endpoint_;
  const SubscribeOptions options_;
  const std::string bus_name_;
  std::string queue_;
  v1::Queue definition_;
  std::string problem_ = "starting";
  bool cancelled_ = false;
  uint64_t epoch_ = 0;
  std::vector<Consumer*> attached_;
  std::vector<Consumer*> receiving_;
  std::vector<WorkPtr> arrived_;
  std::deque<Round> rounds_;
  DeferredTask start_round_;
  Settler settler_;
  std::unique_ptr<Subscription> subscription_;
};

// Marks a reply as the responder's error, and holds its text.
inline constexpr char kReplyErrorHeader[] = "sidehare-error";

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_DISPATCHER_H_
