#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_PUBLISH_LANE_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_PUBLISH_LANE_H_

#include <deque>
#include <memory>
#include <string>

#include "daemon/transport/amqp/channel.h"
#include "daemon/transport/amqp/confirm_ledger.h"

namespace sidehare::amqp {

// The publishes through one exchange, in order, on a channel of their own.
//
// A refused publish closes the channel without being named. So the first
// publish on a channel goes alone, and so does each one that was unconfirmed at
// a close: whichever is alone when the channel closes is the cause.
class PublishLane : private Channel::Listener {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    // The connection, if this lane may write to it now; else null.
    virtual Connection* ConnectionFor(const PublishLane& lane) = 0;
    // Why the lane's publishes wait.
    virtual std::string Obstacle(const PublishLane& lane) const = 0;
    // The exchange, or a queue, may have been deleted. Returns whether that
    // will be mended before the lane may write again.
    virtual bool RepairExchange(const std::string& exchange) = 0;
    virtual bool RepairRoute(const Publication& unroutable) = 0;
    // Whether a nack may come from a queue that is still electing its leader.
    // If so, the lane is held back for a while.
    virtual bool AwaitElection(const std::string& exchange) = 0;
    virtual void OnLaneIdle() = 0;
  };

  PublishLane(std::string exchange, Owner& owner)
      : exchange_(std::move(exchange)), owner_(owner) {}

  void Add(std::unique_ptr<PendingPublish> publish);
  // Sends what may be sent.
  void Pump();
  // Unconfirmed publishes will be sent again, ahead of the rest.
  void CloseChannel();
  // Fails what is past its deadline, and returns the next deadline.
  TimePoint Expire(TimePoint now);

  const std::string& exchange() const { return exchange_; }
  bool has_channel() const { return channel_ != nullptr; }
  size_t size() const { return waiting_.size() + ledger_.size(); }

 private:
  void OnChannelClosed(absl::Status why) override;
  void OnConfirm(uint64_t sequence, bool multiple, bool accepted) override;
  void OnContent(Inbound inbound) override;

  void Requeue(PendingPublishes publishes);
  void Fail(PendingPublish& publish, absl::StatusCode code,
            absl::string_view reason) const;

  const std::string exchange_;
  Owner& owner_;
  std::unique_ptr<Channel> channel_;
  std::deque<std::unique_ptr<PendingPublish>> waiting_;
  ConfirmLedger ledger_;
  // The one publish in the ledger must be confirmed before another is sent.
  bool alone_ = false;
  TimePoint next_renewal_;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_PUBLISH_LANE_H_
