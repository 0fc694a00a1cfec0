#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_AMQP_SUBSCRIPTION_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_AMQP_SUBSCRIPTION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "daemon/base/event_loop.h"
#include "daemon/transport/amqp/ack_window.h"
#include "daemon/transport/amqp/channel.h"
#include "daemon/transport/amqp/connector.h"
#include "daemon/transport/amqp/declarer.h"
#include "daemon/transport/amqp/stream_position.h"
#include "daemon/transport/amqp/stream_probe.h"
#include "daemon/transport/transport.h"

namespace sidehare::amqp {

// One consumer, on a channel of its own, started again whenever it stops.
//
// Prefetch counts messages and the socket is always read, so past the unsettled
// budget bodies are skipped. The skipped messages stay unacked, which keeps
// more from coming. When there is room they are requeued, and the consumer is
// replaced by one whose prefetch fits.
class AmqpSubscription : public Subscription, private Channel::Listener {
 public:
  struct Context {
    EventLoop& loop;
    const Connector& connector;
    Declarer& declarer;
    ByteBudget& unsettled;
    absl::flat_hash_set<AmqpSubscription*>& all;
  };

  AmqpSubscription(Context context, SubscribeOptions options,
                   Subscriber& subscriber);
  ~AmqpSubscription() override;

  void Settle(uint64_t tag, Settlement settlement,
              absl::string_view reason) override;
  void Cancel() override;
  void Redeclare(Done done) override;
  void SetPrefetch(uint32_t prefetch) override;
  bool reads_stream() const override { return stream_.has_value(); }

  // Does nothing unless the transport is up and this is stopped.
  void Start();
  void OnDown(const absl::Status& why);
  // The broker has said that there is no such queue.
  void OnMissing(absl::string_view queue);

  bool background() const { return options_.background; }
  // What the operator must change for `ack_timeout` to hold; else empty.
  std::string TimeoutProblem() const;

 private:
  enum class State : uint8_t { kStopped, kDeclaring, kStarting, kLive };

  void OnChannelClosed(absl::Status why) override;
  void OnConsumerCancelled() override;
  bool Admit(Inbound& inbound, uint64_t body_size) override;
  void OnContent(Inbound inbound) override;
  void Deliver(Inbound inbound);

  void HoldPlan();
  void OnDeclared();
  // Sets `stream_` by asking the broker, and then runs `next`.
  void LearnType(Task next);
  void Open();
  void Consume(Task live);
  void Stop();
  void Interrupt(const absl::Status& why, Duration least_pause = {});
  void SendAcks();

  size_t held() const { return window_.size() - skipped_.size(); }
  void ReviewPrefetch();
  void Replace(uint32_t prefetch);
  void OnReplaced();
  void CancelAtBroker();
  void ReturnSkipped();

  const Context context_;
  SubscribeOptions options_;
  Subscriber& subscriber_;
  State state_ = State::kStopped;
  bool cancelled_ = false;
  // The queue has been declared again since it was last found missing.
  bool repaired_ = false;
  uint32_t failures_ = 0;
  std::string queue_;
  std::shared_ptr<Declarer::Claim> claim_;
  std::vector<Done> redeclaring_;

  std::unique_ptr<Channel> channel_;
  std::string consumer_tag_;
  AckWindow window_;
  // Our tags are the broker's plus `tag_base_`, so an old one is never open.
  uint64_t tag_base_ = 0;
  uint64_t last_tag_ = 0;
  std::optional<StreamPosition> stream_;
  // Whether it is still open if the queue is a stream.
  bool type_unknown_ = true;
  // Where it would resume if so, once it has been live.
  std::optional<StreamPosition> if_stream_;
  std::unique_ptr<StreamProbe> probe_;
  // Deliveries that wait for the probe's answer.
  std::vector<Inbound> early_;

  uint32_t prefetch_;
  std::vector<uint64_t> skipped_;
  bool replacing_ = false;
  // Until a replacement has been confirmed, it must not be cancelled: RabbitMQ
  // 3.10 would close the connection with INTERNAL_ERROR.
  bool swapping_ = false;
  // SetPrefetch has not taken effect yet.
  bool resized_ = false;
  // The largest delivery since the prefetch was last reviewed.
  size_t largest_ = 0;

  Timer restart_;
  Timer review_;
  DeferredTask send_acks_;
  // Of the current start.
  Lifetime attempt_;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_AMQP_SUBSCRIPTION_H_
