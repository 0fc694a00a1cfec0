#include "daemon/transport/amqp/amqp_subscription.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/ids.h"
#include "daemon/base/text.h"
#include "daemon/config/consumer_timeout.h"
#include "daemon/transport/amqp/methods.h"

namespace sidehare::amqp {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

constexpr Backoff kRestartBackoff = {.delay = 50ms, .max_delay = 3s};
constexpr Duration kRoomCheckInterval = 20ms;
constexpr Duration kGrowthCheckInterval = 2s;

// What the broker must allow for `ack_timeout` to come first.
Duration NeededConsumerTimeout(Duration ack_timeout) {
  return ack_timeout + kConsumerTimeoutMargin;
}

bool NeedsLongerTimeout(const SubscribeOptions& options) {
  return NeededConsumerTimeout(options.ack_timeout) > kBrokerConsumerTimeout;
}

void AskForTimeout(const SubscribeOptions& options, Arguments& arguments) {
  if (!NeedsLongerTimeout(options) || arguments.contains(kConsumerTimeout)) {
    return;
  }
  arguments[kConsumerTimeout].set_int_value(
      CeilMillis(NeededConsumerTimeout(options.ack_timeout)));
}

}  // namespace

AmqpSubscription::AmqpSubscription(Context context, SubscribeOptions options,
                                   Subscriber& subscriber)
    : context_(context),
      options_(std::move(options)),
      subscriber_(subscriber),
      prefetch_(options_.prefetch),
      restart_(context.loop),
      review_(context.loop),
      send_acks_(context.loop, [this] { SendAcks(); }) {
  context_.all.insert(this);
  if (options_.arguments.contains(kStreamOffset)) stream_.emplace();
  type_unknown_ = !stream_;
  restart_.After({}, [this] { Start(); });
}

AmqpSubscription::~AmqpSubscription() {
  context_.all.erase(this);
  Stop();
}

void AmqpSubscription::Settle(uint64_t tag, Settlement settlement,
                              absl::string_view /*reason*/) {
  if (tag <= tag_base_) return;
  const uint64_t broker_tag = tag - tag_base_;
  // A nack on a stream closes the connection on RabbitMQ 3.10.
  if (settlement == Settlement::kAck || stream_) {
    if (window_.Ack(broker_tag)) send_acks_.Schedule();
    if (stream_) stream_->OnSettled(tag);
  } else if (window_.Reject(broker_tag)) {
    channel_->Nack(broker_tag, settlement == Settlement::kRequeue);
  }
}

void AmqpSubscription::Cancel() {
  if (std::exchange(cancelled_, true)) return;
  restart_.Cancel();
  review_.Cancel();
  if (state_ != State::kLive) return Stop();
  if (!swapping_) CancelAtBroker();
}

void AmqpSubscription::CancelAtBroker() {
  channel_->Call(CancelConsumer(consumer_tag_),
                 [this](QueueCounts) { ReturnSkipped(); });
}

void AmqpSubscription::Redeclare(Done done) {
  if (state_ == State::kStopped) {
    return done(absl::UnavailableError("the consumer is not live"));
  }
  HoldPlan();
  redeclaring_.push_back(std::move(done));
  context_.declarer.AfterPending(attempt_.Guard([this, claim = claim_] {
    Done first = std::move(redeclaring_.front());
    redeclaring_.erase(redeclaring_.begin());
    const std::vector<absl::Status> failures = Declarer::Failures(*claim);
    first(failures.empty() ? absl::OkStatus() : failures.front());
  }));
}

void AmqpSubscription::SetPrefetch(uint32_t prefetch) {
  if (std::exchange(options_.prefetch, prefetch) == prefetch) return;
  resized_ = true;
  if (state_ == State::kLive && !cancelled_) ReviewPrefetch();
}

void AmqpSubscription::Start() {
  if (!context_.connector.up() || cancelled_ || state_ != State::kStopped) {
    return;
  }
  restart_.Cancel();
  state_ = State::kDeclaring;
  HoldPlan();
  context_.declarer.AfterPending(attempt_.Guard([this] { OnDeclared(); }));
}

void AmqpSubscription::HoldPlan() {
  SubscriptionPlan plan = subscriber_.Plan(context_.connector.connects());
  queue_ = std::move(plan.queue);
  for (v1::Queue& queue : *plan.topology.mutable_queues()) {
    if (queue.name() == queue_ && queue.type() != "stream") {
      AskForTimeout(options_, *queue.mutable_arguments());
    }
  }
  claim_ =
      context_.declarer.Hold(options_.background ? Declarer::Kind::kBackground
                                                 : Declarer::Kind::kConsumer,
                             std::move(plan.topology));
}

void AmqpSubscription::OnDeclared() {
  for (const absl::Status& failure : Declarer::Failures(*claim_)) {
    if (absl::IsInvalidArgument(failure) || absl::IsPermissionDenied(failure)) {
      return Interrupt(failure);
    }
  }
  // A queue that was missing may be there by now; consuming will tell.
  const absl::Status declared = context_.declarer.QueueStatus(queue_, *claim_);
  if (!declared.ok() && !absl::IsNotFound(declared)) {
    return Interrupt(absl::UnavailableError(declared.message()));
  }
  const v1::Queue* const queue = context_.declarer.FindQueue(queue_);
  if (queue != nullptr && (queue->auto_setup() || !queue->type().empty())) {
    type_unknown_ = false;
    if (queue->type() == "stream" && !stream_) stream_.emplace();
  }
  // A stream would start at its end again, past what came meanwhile.
  if (type_unknown_ && if_stream_) return LearnType([this] { Open(); });
  Open();
}

void AmqpSubscription::LearnType(Task next) {
  auto probe =
      StreamProbe::Start(context_.connector.consuming(), queue_,
                         [this, next = std::move(next)](
                             const absl::StatusOr<bool>& is_stream) mutable {
                           probe_.reset();
                           if (!is_stream.ok())
                             return OnChannelClosed(is_stream.status());
                           type_unknown_ = false;
                           if (*is_stream) stream_ = if_stream_;
                           next();
                         });
  if (!probe.ok()) return Interrupt(probe.status());
  probe_ = *std::move(probe);
}

void AmqpSubscription::Open() {
  auto channel = Channel::Open(context_.connector.consuming(), *this);
  if (!channel.ok()) return Interrupt(channel.status());
  channel_ = *std::move(channel);
  if (std::exchange(resized_, false)) prefetch_ = options_.prefetch;
  state_ = State::kStarting;
  consumer_tag_ = options_.consumer_tag.empty()
                      ? absl::StrCat("sidehare-", NewShortId())
                      : options_.consumer_tag;
  Consume([this] {
    state_ = State::kLive;
    repaired_ = false;
    failures_ = 0;
    if (type_unknown_ && !if_stream_) if_stream_.emplace().OnLive();
    if (stream_) stream_->OnLive();
    ReviewPrefetch();
    subscriber_.OnLive(queue_);
  });
}

void AmqpSubscription::Consume(Task live) {
  Arguments arguments = options_.arguments;
  if (stream_) {
    stream_->Apply(arguments);
  } else {
    AskForTimeout(options_, arguments);
  }
  channel_->Call(amqp::SetPrefetch(prefetch_));
  channel_->Call(amqp::Consume(queue_, consumer_tag_, options_.no_ack,
                               options_.exclusive, arguments),
                 [live = std::move(live)](QueueCounts) mutable { live(); });
}

void AmqpSubscription::OnDown(const absl::Status& why) {
  // Some refusals of a consumer close the connection. Asking again would close
  // it again, for every other consumer too.
  const bool to_blame =
      state_ == State::kStarting && absl::IsInvalidArgument(why);
  // Its plan may name other queues on the next connection.
  claim_.reset();
  failures_ = 0;
  Interrupt(to_blame ? why
                     : absl::UnavailableError(context_.connector.problem()));
}

void AmqpSubscription::OnMissing(absl::string_view queue) {
  if (stream_ && queue == queue_) stream_->OnDeleted();
}

void AmqpSubscription::OnChannelClosed(absl::Status why) {
  if (absl::IsNotFound(why)) OnMissing(queue_);
  if (state_ == State::kStarting && absl::IsNotFound(why) &&
      !std::exchange(repaired_, true) &&
      context_.declarer.RepairQueue(queue_)) {
    Stop();
    return Start();
  }
  repaired_ = false;
  Interrupt(
      {state_ == State::kLive ? absl::StatusCode::kUnavailable : why.code(),
       absl::StrCat("consume from queue ", Quoted(queue_), ": ",
                    why.message())});
}

void AmqpSubscription::OnConsumerCancelled() {
  OnMissing(queue_);
  Interrupt(absl::UnavailableError(
                absl::StrCat("the broker cancelled the consumer of queue ",
                             Quoted(queue_), ", which may have been deleted")),
            kDeletionSettleTime);
}

void AmqpSubscription::Stop() {
  SendAcks();
  channel_.reset();
  probe_.reset();
  early_.clear();
  state_ = State::kStopped;
  window_ = {};
  tag_base_ = last_tag_;
  skipped_.clear();
  replacing_ = swapping_ = false;
  if (stream_) stream_->Rewind();
  review_.Cancel();
  attempt_.Reset();
  for (Done& done : std::exchange(redeclaring_, {})) {
    context_.loop.Post([done = std::move(done)]() mutable {
      done(absl::UnavailableError("the consumer was interrupted"));
    });
  }
}

void AmqpSubscription::Interrupt(const absl::Status& why,
                                 Duration least_pause) {
  Stop();
  restart_.After(std::max(least_pause, kRestartBackoff.After(++failures_)),
                 [this] { Start(); });
  subscriber_.OnInterrupted(why);
}

void AmqpSubscription::SendAcks() {
  for (const AckWindow::Frame& frame : window_.TakeAcks()) {
    channel_->Ack(frame.tag, frame.multiple);
  }
}

bool AmqpSubscription::Admit(Inbound& inbound, uint64_t body_size) {
  last_tag_ = tag_base_ + inbound.tag;
  if (options_.no_ack) return !cancelled_;
  const size_t size =
      body_size + inbound.content.properties.size() + kInboundOverheadBytes;
  largest_ = std::max(largest_, size);
  // One message is always let in, or a stalled consumer would stop the others.
  const bool fits = size <= context_.unsettled.available() || held() == 0;
  window_.Add(inbound.tag);
  if (fits && skipped_.empty() && !replacing_ && !cancelled_) {
    inbound.lease = context_.unsettled.Take(size);
    return true;
  }
  if (skipped_.empty() && !replacing_ && !cancelled_) {
    review_.After(kRoomCheckInterval, [this] { ReviewPrefetch(); });
  }
  skipped_.push_back(inbound.tag);
  return false;
}

void AmqpSubscription::OnContent(Inbound inbound) {
  inbound.tag += tag_base_;
  if (!type_unknown_) return Deliver(std::move(inbound));
  if (probe_ != nullptr) return early_.push_back(std::move(inbound));
  if (!StreamPosition::OffsetIn(inbound.content.properties)) {
    type_unknown_ = false;
    return Deliver(std::move(inbound));
  }
  // A message that was forwarded from a stream has an offset too.
  early_.push_back(std::move(inbound));
  LearnType([this] {
    for (Inbound& each : std::exchange(early_, {})) Deliver(std::move(each));
  });
}

void AmqpSubscription::Deliver(Inbound inbound) {
  if (stream_) {
    if (const auto offset =
            StreamPosition::OffsetIn(inbound.content.properties)) {
      stream_->OnDelivered(inbound.tag, *offset);
    }
  }
  subscriber_.OnDelivery(std::move(inbound));
}

void AmqpSubscription::ReviewPrefetch() {
  if (swapping_) return;
  if (probe_ != nullptr) {
    return review_.After(kRoomCheckInterval, [this] { ReviewPrefetch(); });
  }
  if (skipped_.empty() && std::exchange(resized_, false) &&
      prefetch_ != options_.prefetch) {
    return Replace(options_.prefetch);
  }
  const ByteBudget& budget = context_.unsettled;
  const auto fitting = static_cast<uint32_t>(
      std::clamp<size_t>(budget.available() / 2 / std::max<size_t>(largest_, 1),
                         1, options_.prefetch));
  if (!skipped_.empty()) {
    if (held() == 0 ||
        budget.available() >= std::max(budget.limit() / 2, 2 * largest_)) {
      return Replace(std::min(fitting, prefetch_));
    }
    return review_.After(kRoomCheckInterval, [this] { ReviewPrefetch(); });
  }
  if (prefetch_ == options_.prefetch) return;
  if (largest_ > 0 && fitting >= std::min(4 * prefetch_, options_.prefetch)) {
    return Replace(fitting);
  }
  largest_ = 0;
  review_.After(kGrowthCheckInterval, [this] { ReviewPrefetch(); });
}

// A prefetch binds when its consumer starts. The new consumer comes first where
// it can, since an auto-delete queue goes with its last one.
void AmqpSubscription::Replace(uint32_t prefetch) {
  const v1::Queue* const queue = context_.declarer.FindQueue(queue_);
  if (options_.exclusive && queue != nullptr && queue->auto_delete()) {
    // Neither order is possible, so it keeps its prefetch and skips more.
    return ReturnSkipped();
  }
  prefetch_ = prefetch;
  // Arrivals must not overtake skipped messages. Without any, none is turned
  // away.
  replacing_ = !skipped_.empty();
  swapping_ = true;
  largest_ = 0;
  const bool old_one_first = options_.exclusive || stream_;
  const Method cancel_old = CancelConsumer(consumer_tag_);
  consumer_tag_ = absl::StrCat(options_.consumer_tag.empty()
                                   ? "sidehare"
                                   : CutUtf8(options_.consumer_tag, 200),
                               "-", NewShortId());
  if (!old_one_first) Consume([] {});
  channel_->Call(cancel_old, [this, old_one_first](QueueCounts) {
    ReturnSkipped();
    replacing_ = false;
    if (!old_one_first) return OnReplaced();
    if (!cancelled_) Consume([this] { OnReplaced(); });
  });
}

void AmqpSubscription::OnReplaced() {
  swapping_ = false;
  if (cancelled_) return CancelAtBroker();
  ReviewPrefetch();
}

void AmqpSubscription::ReturnSkipped() {
  for (const uint64_t tag : std::exchange(skipped_, {})) {
    Settle(tag_base_ + tag, Settlement::kRequeue, {});
  }
}

std::string AmqpSubscription::TimeoutProblem() const {
  if (state_ != State::kLive || stream_ || !NeedsLongerTimeout(options_)) {
    return "";
  }
  const int64_t needed =
      CeilMillis(NeededConsumerTimeout(options_.ack_timeout));
  const v1::Queue* const queue = context_.declarer.FindQueue(queue_);
  if (context_.connector.consuming().has_queue_consumer_timeout() &&
      queue != nullptr && queue->auto_setup()) {
    const auto set = queue->arguments().find(kConsumerTimeout);
    if (set != queue->arguments().end() && set->second.int_value() >= needed) {
      return "";
    }
  }
  return absl::StrCat("queue ", Quoted(queue_), ": an ack_timeout of ",
                      FormatDuration(options_.ack_timeout),
                      " needs consumer_timeout = ", needed,
                      " or more in the broker's rabbitmq.conf");
}

}  // namespace sidehare::amqp
