#include "daemon/bus/dispatcher.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/limited_log.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/bus/consumer.h"
#include "daemon/bus/copy_store.h"
#include "daemon/bus/publish.h"
#include "daemon/model/argument_names.h"
#include "daemon/wire/properties.h"
#include "daemon/wire/raw_properties.h"

namespace sidehare {
namespace {

// RabbitMQ 4 drops a message that returns to a quorum queue more often.
constexpr int64_t kBrokerDeliveryLimit = 20;
constexpr size_t kMaxErrorBytes = 4096;

// For an application that consumes parked messages.
void ShowParking(const Stamp& stamp, Content& content) {
  absl::StatusOr<RawProperties> raw = RawProperties::Parse(content.properties);
  if (!raw.ok()) return;
  raw->SetString("sidehare-queue", stamp.queue);
  raw->SetString("sidehare-reason", stamp.reason);
  raw->SetInt("sidehare-attempt", stamp.attempt);
  raw->SetInt("sidehare-parked-at", stamp.parked_at);
  content.properties = raw->Serialize();
}

}  // namespace

Dispatcher::Dispatcher(Bus& bus, Endpoint& endpoint, SubscribeOptions options,
                       std::string bus_name)
    : bus_(bus),
      endpoint_(endpoint),
      options_(std::move(options)),
      bus_name_(std::move(bus_name)),
      start_round_(bus.loop(), [this] { StartRound(); }),
      settler_(*this) {}

void Dispatcher::Attach(Consumer& consumer) {
  attached_.push_back(&consumer);
  receiving_.push_back(&consumer);
  if (subscription_ == nullptr) {
    subscription_ = endpoint_.transport->Subscribe(options_, *this);
  }
  if (problem_.empty()) consumer.OnLive();
}

void Dispatcher::Detach(Consumer& consumer) {
  if (std::erase(receiving_, &consumer) == 0) return;
  if (receiving_.empty() && !std::exchange(cancelled_, true)) {
    subscription_->Cancel();
  }
  OnDetached(consumer);
}

void Dispatcher::Forget(Consumer& consumer) {
  std::erase(attached_, &consumer);
  // The subscription may be calling us, and must not be destroyed meanwhile.
  bus_.loop().Post([self = shared_from_this()] {});
}

void Dispatcher::OnLive(const std::string& queue) {
  if (!queue_.empty()) {
    Log(LogLevel::kDebug, "consuming again", {{"queue", queue}});
  }
  queue_ = queue;
  const v1::Queue* const declared = endpoint_.transport->FindQueue(queue);
  definition_ = declared != nullptr ? *declared : v1::Queue();
  definition_.clear_bindings();
  definition_.set_name(queue);
  problem_.clear();
  for (Consumer* consumer : attached_) consumer->OnLive();
}

void Dispatcher::OnInterrupted(const absl::Status& why) {
  if (!absl::IsUnavailable(why) && !queue_.empty() &&
      problem_ != why.message()) {
    static auto* const log = new LimitedLog;
    log->Write(
        LogLevel::kWarn, "cannot consume; will retry",
        {{"transport", endpoint_.config.name}, {"error", why.message()}});
  }
  problem_ = std::string(why.message());
  ++epoch_;
  arrived_.clear();
  settler_.DropHeld();
  // A consumer that ends here leaves the list.
  for (Consumer* consumer : std::vector(attached_))
    consumer->OnInterrupted(why);
}

void Dispatcher::OnDelivery(Inbound inbound) {
  auto work = std::make_unique<Work>();
  work->inbound = std::move(inbound);
  work->epoch = epoch_;
  if (auto found = OpenCopy(*endpoint_.transport, work->inbound.content);
      found.ok() && *found) {
    const Stamp& stamp = **found;
    if (stamp.parked_at != 0) ShowParking(stamp, work->inbound.content);
    work->inbound.exchange = stamp.exchange;
    work->inbound.routing_key = stamp.routing_key;
    // Dead-lettered to another queue, a message starts afresh.
    if (stamp.queue == queue_ && stamp.parked_at == 0) {
      work->attempt = std::max<uint32_t>(stamp.attempt, 1);
      work->unhandled_since = stamp.unhandled_since;
    }
  }
  Admit(std::move(work));
}

void Dispatcher::Admit(WorkPtr work) {
  arrived_.push_back(std::move(work));
  start_round_.Schedule();
}

absl::Status Dispatcher::BuildView(Work& work) const {
  const Inbound& inbound = work.inbound;
  const size_t limit = bus_.config().server.max_message_size;
  if (inbound.content.body.size() > limit) {
    return absl::OutOfRangeError(
        absl::StrCat("the body has ", inbound.content.body.size(),
                     " bytes, and server.max_message_size is ", limit));
  }
  work.view = std::make_unique<v1::Delivery>();
  work.view_has_body = false;
  RETURN_IF_ERROR(DecodeProperties(inbound.content.properties,
                                   *work.view->mutable_message()));
  if (!inbound.exchange.empty()) {
    work.view->set_exchange(ToUtf8(inbound.exchange));
  }
  work.view->set_routing_key(ToUtf8(inbound.routing_key));
  work.view->set_redelivered(inbound.redelivered);
  work.view->set_attempt(work.attempt);
  return inbound.redelivered ? CheckReturns(work) : absl::OkStatus();
}

absl::Status Dispatcher::CheckReturns(const Work& work) const {
  const Arguments& headers = work.view->message().headers();
  const Arguments& arguments = definition_.arguments();
  const auto returns = headers.find("x-delivery-count");
  if (returns == headers.end() || definition_.type() == "classic" ||
      arguments.contains(kDeadLetterExchange)) {
    return absl::OkStatus();
  }
  const auto declared = arguments.find(kDeliveryLimitArgument);
  const int64_t limit = declared == arguments.end()
                            ? kBrokerDeliveryLimit
                            : declared->second.int_value();
  // The margin is for a connection that is lost while it is being parked.
  const int64_t count = returns->second.int_value();
  if (limit < 0 || count < limit - limit / 10) return absl::OkStatus();
  return absl::AbortedError(absl::StrCat(
      "it came back unsettled ", count,
      " times, and the queue's delivery limit would soon drop it"));
}

void Dispatcher::StartRound() {
  const auto self = shared_from_this();
  // A bus that a reload has removed can no longer vouch for a delivery.
  const auto chain = bus_.FindChain(bus_name_);
  Round round;
  for (WorkPtr& work : std::exchange(arrived_, {})) {
    if (const absl::Status status = BuildView(*work); !status.ok()) {
      Fail(std::move(work),
           {v1::NACK_ACTION_PARK,
            absl::StrCat("cannot be delivered: ", status.message())},
           nullptr);
    } else if (!chain.ok()) {
      Fail(std::move(work), {.reason = std::string(chain.status().message())},
           nullptr);
    } else if ((*chain)->empty() && rounds_.empty()) {
      Hand(std::move(work));
    } else {
      work->view->mutable_message()->set_body(work->inbound.content.body);
      work->view_has_body = true;
      round.passage.items.push_back({work->view->mutable_message()});
      round.works.push_back(std::move(work));
    }
  }
  if (round.works.empty()) return;
  round.chain = *chain;
  round.passage.direction = Passage::Direction::kDeliver;
  round.passage.queue = queue_;
  Round& started = rounds_.emplace_back(std::move(round));
  (*chain)->Run(started.passage, [self, &started] {
    started.finished = true;
    self->bus_.loop().Post([self] { self->FinishRounds(); });
  });
}

void Dispatcher::FinishRounds() {
  while (!rounds_.empty() && rounds_.front().finished) {
    Round round = std::move(rounds_.front());
    rounds_.pop_front();
    for (size_t i = 0; i < round.works.size(); ++i) {
      WorkPtr& work = round.works[i];
      const absl::Status& verdict = round.passage.items[i].status;
      if (!Holds(*work)) continue;
      if (receiving_.empty()) {
        // Its middleware may have ended with its application: no failed
        // attempt.
        settler_.Return(std::move(work));
      } else if (verdict.ok()) {
        Hand(std::move(work));
      } else {
        Fail(std::move(work),
             {absl::IsInvalidArgument(verdict) ? v1::NACK_ACTION_PARK
                                               : v1::NACK_ACTION_RETRY,
              std::string(verdict.message())},
             nullptr);
      }
    }
  }
}

void Dispatcher::Hand(WorkPtr work) {
  if (receiving_.empty()) return settler_.Return(std::move(work));
  Route(std::move(work));
}

void Dispatcher::Route(WorkPtr work) {
  receiving_.front()->Offer(std::move(work));
}

void Dispatcher::Fail(WorkPtr work, const Failure& failure, Receipt receipt) {
  settler_.Fail(std::move(work), failure,
                endpoint_.config.SettingsFor(queue_).retry, std::move(receipt));
}

absl::StatusOr<v1::PublishRequest> Dispatcher::BuildReply(
    const Work& work, v1::ReplyRequest reply) {
  v1::Message asked;
  DecodeProperties(work.inbound.content.properties, asked).IgnoreError();
  if (asked.reply_to().empty()) {
    return absl::FailedPreconditionError(
        "the delivery has no reply_to, so there is nobody to answer; ack it");
  }
  v1::PublishRequest publish;
  v1::Message& message = *publish.mutable_message();
  if (reply.has_error()) {
    (*message.mutable_headers())[kReplyErrorHeader].set_string_value(
        std::string(CutUtf8(reply.error(), kMaxErrorBytes)));
  } else {
    message = std::move(*reply.mutable_message());
  }
  message.set_correlation_id(asked.correlation_id());
  publish.set_transport(endpoint_.config.name);
  publish.set_queue(asked.reply_to());
  publish.set_bus(bus_name_);
  // The caller may have given up and gone.
  publish.set_allow_unroutable(true);
  return publish;
}

void Dispatcher::Answer(Consumer& consumer, Work& work, v1::ReplyRequest reply,
                        const Caller& caller, Done done) {
  absl::StatusOr<v1::PublishRequest> publish =
      BuildReply(work, std::move(reply));
  if (!publish.ok()) return done(publish.status());
  work.answering = true;
  Publish(bus_, *std::move(publish), caller,
          [settle = consumer.WhenAnswered(work.id), done = std::move(done)](
              const absl::StatusOr<std::string>& result) mutable {
            settle(result.status());
            done(result.status());
          });
}

}  // namespace sidehare
