#include "daemon/transport/amqp/call_queue.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace sidehare::amqp {
namespace {

constexpr Duration kIdleTime = std::chrono::seconds(10);

}  // namespace

CallQueue::CallQueue(EventLoop& loop, const TransportConfig& config,
                     const Connector& connector, Via via)
    : loop_(loop),
      config_(config),
      connector_(connector),
      via_(via),
      timer_(loop),
      pump_(loop, [this] { Pump(); }) {}

void CallQueue::Call(Method method, DoneWith<QueueCounts> done) {
  calls_.push_back(
      {std::move(method), Now() + config_.publish_timeout, std::move(done)});
  pump_.Schedule();
}

void CallQueue::OnDown() {
  channel_.reset();
  Connection::Dismiss(std::move(own_));
  FailAll(absl::UnavailableError(connector_.problem()));
}

void CallQueue::OnChannelClosed(absl::Status why) {
  channel_.reset();
  if (sent_) Finish(std::move(why));
}

void CallQueue::OnOwnConnectionClosed(const absl::Status& why) {
  channel_.reset();
  own_.reset();
  if (sent_) return Finish(why);
  FailAll(absl::UnavailableError(why.message()));
}

void CallQueue::OnTimeout() {
  if (calls_.empty()) {
    channel_.reset();
    Connection::Dismiss(std::move(own_));
    return;
  }
  // A late reply must not be taken for the next call's.
  if (sent_) channel_.reset();
  Finish(absl::UnavailableError(
      connector_.up() ? absl::StrCat("no answer from the broker in ",
                                     FormatDuration(config_.publish_timeout))
                      : connector_.problem()));
}

Connection* CallQueue::OpenConnection() {
  if (!connector_.up()) return nullptr;
  if (via_ == Via::kConsumingConnection) return &connector_.consuming();
  if (own_ == nullptr) {
    own_ = std::make_unique<Connection>(
        loop_, config_.connection, connector_.address(), "declaring",
        Connection::Events{.opened = [this] { Pump(); },
                           .closed =
                               [this](const absl::Status& why) {
                                 OnOwnConnectionClosed(why);
                               }});
  }
  return own_->open() ? own_.get() : nullptr;
}

void CallQueue::Pump() {
  if (sent_) return;
  timer_.At(calls_.empty() ? Now() + kIdleTime : calls_.front().deadline,
            [this] { OnTimeout(); });
  if (calls_.empty()) return;
  Connection* const connection = OpenConnection();
  if (connection == nullptr) return;
  if (channel_ == nullptr) {
    auto channel = Channel::Open(*connection, *this);
    if (!channel.ok()) return Finish(channel.status());
    channel_ = *std::move(channel);
  }
  sent_ = true;
  channel_->Call(calls_.front().method,
                 [this](QueueCounts counts) { Finish(counts); });
}

void CallQueue::Finish(absl::StatusOr<QueueCounts> result) {
  DoneWith<QueueCounts> done = std::move(calls_.front().done);
  calls_.pop_front();
  sent_ = false;
  timer_.Cancel();
  pump_.Schedule();
  done(std::move(result));
}

void CallQueue::FailAll(const absl::Status& why) {
  for (size_t left = calls_.size(); left > 0; --left) Finish(why);
}

}  // namespace sidehare::amqp
