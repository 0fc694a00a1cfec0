#include "daemon/patterns/pattern_dispatcher.h"

#include <memory>
#include <utility>

#include "absl/container/btree_set.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/patterns/envelope.h"
#include "daemon/patterns/reply.h"
#include "daemon/patterns/topology.h"

namespace sidehare {
namespace {

// How long a message may stand in line for a full stream before it goes to wait
// in the broker: briefly, if the line keeps other streams' messages out.
constexpr Duration kTimeInLine = std::chrono::seconds(1);
constexpr Duration kTimeInBlockingLine = std::chrono::milliseconds(50);

}  // namespace

PatternDispatcher::PatternDispatcher(const PatternContext& context,
                                     v1::PatternKind kind,
                                     SubscribeOptions options)
    : Dispatcher(context.bus, context.endpoint, std::move(options),
                 context.config.bus),
      context_(context),
      kind_(kind),
      failures_(context, kind, *this),
      sweep_(context.bus.loop()),
      adjust_(context.bus.loop(), [this] {
        if (!accepts_consumers()) return;
        subscription().SetPrefetch(listeners_.Prefetch());
        Bind();
      }) {}

void PatternDispatcher::AddListener(Consumer& consumer,
                                    std::vector<std::string> names) {
  listeners_.Add(consumer, std::move(names));
  adjust_.Schedule();
  // The first stream's names are bound as the subscription starts.
  if (kind_ != v1::PATTERN_KIND_EVENT || consumers().size() == 1) {
    return consumer.Announce();
  }
  unbound_.push_back(consumer.id());
}

void PatternDispatcher::OnDetached(Consumer& consumer) {
  listeners_.Remove(consumer);
  std::erase(unbound_, consumer.id());
  adjust_.Schedule();
}

SubscriptionPlan PatternDispatcher::Plan(uint64_t connection) {
  if (std::exchange(connection_, connection) != connection) {
    planned_queue_ = PatternQueueName(context_.config, kind_);
  }
  absl::btree_set<std::string> names;
  for (Consumer* consumer : consumers()) {
    const std::vector<std::string>& own = listeners_.NamesOf(*consumer);
    names.insert(own.begin(), own.end());
  }
  return {planned_queue_, context_.Normalized(ListenTopology(
                              context_.config, kind_, planned_queue_,
                              {names.begin(), names.end()}))};
}

void PatternDispatcher::OnLive(const std::string& queue) {
  Dispatcher::OnLive(queue);
  Bind();
}

void PatternDispatcher::Bind() {
  if (unbound_.empty() || !problem().empty()) return;
  subscription().Redeclare(lifetime_.Guard(
      [this, ids = std::exchange(unbound_, {})](const absl::Status& status) {
        if (absl::IsUnavailable(status)) {
          unbound_.insert(unbound_.end(), ids.begin(), ids.end());
          return;
        }
        // A refusal is the transport's to report and to try again, as it is for
        // the first stream.
        for (const std::string& id : ids) {
          const auto found = bus().consumers().find(id);
          if (found != bus().consumers().end()) found->second->Announce();
        }
      }));
}

void PatternDispatcher::Route(WorkPtr work) {
  v1::Message& message = *work->view->mutable_message();
  auto incoming = std::make_unique<v1::Incoming>();
  incoming->set_redelivered(work->inbound.redelivered);
  incoming->set_attempt(failures_.Attempt(*work, message));
  if (const absl::Status read = ReadEnvelope(kind_, work->view->routing_key(),
                                             message, work->body(), *incoming);
      !read.ok()) {
    return Fail(std::move(work),
                {v1::NACK_ACTION_PARK, std::string(read.message())}, nullptr);
  }
  work->view.reset();
  work->view_has_body = false;
  work->own_view = std::move(incoming);
  Assign(std::move(work), /*overdue=*/false);
}

void PatternDispatcher::Assign(WorkPtr work, bool overdue) {
  auto& incoming = static_cast<v1::Incoming&>(*work->own_view);
  const std::optional<ListenerTable::Match> match =
      listeners_.Find(incoming.envelope().name());
  if (!match || (overdue && match->consumer->full())) {
    return failures_.Postpone(std::move(work),
                              match ? FailurePolicy::Obstacle::kListenerFull
                                    : FailurePolicy::Obstacle::kNoListener);
  }
  if (match->consumer->full()) ArmSweep();
  incoming.set_matched(*match->entry);
  match->consumer->Offer(std::move(work));
}

void PatternDispatcher::ArmSweep() {
  if (sweep_.pending()) return;
  sweep_.After(kTimeInBlockingLine, [this] { Sweep(); });
}

void PatternDispatcher::Sweep() {
  size_t held = 0;
  for (const Consumer* consumer : consumers()) held += consumer->held();
  // Some of the prefetch is always on its way here, or to a wait queue.
  const bool blocking = held + (kDefaultPrefetch / 2) >= listeners_.Prefetch();
  const TimePoint limit =
      Now() - (blocking ? kTimeInBlockingLine : kTimeInLine);
  for (Consumer* consumer : consumers()) {
    for (WorkPtr& work : consumer->TakeExcess(limit)) {
      Assign(std::move(work), /*overdue=*/true);
    }
    if (consumer->held() > consumer->prefetch()) ArmSweep();
  }
}

void PatternDispatcher::Fail(WorkPtr work, const Failure& failure,
                             Receipt receipt) {
  failures_.Fail(std::move(work), failure, std::move(receipt));
}

void PatternDispatcher::Answer(Consumer& consumer, Work& work,
                               v1::ReplyRequest reply, const Caller& caller,
                               Done done) {
  if (kind_ != v1::PATTERN_KIND_QUERY) {
    return done(absl::FailedPreconditionError(absl::StrCat(
        "only a query has a reply; ack or nack this ", KindName(kind_))));
  }
  if (reply.has_error()) {
    reply.set_error(std::string(CutUtf8(reply.error(), kMaxQueryErrorBytes)));
    const auto address = ReadReplyAddress(PropertiesOf(work));
    if (!address.ok() || !address->UnderstandsErrors()) {
      Fail(consumer.Take(work.id), {.reason = reply.error()}, nullptr);
      return done(absl::OkStatus());
    }
  }
  Dispatcher::Answer(consumer, work, std::move(reply), caller, std::move(done));
}

absl::StatusOr<v1::PublishRequest> PatternDispatcher::BuildReply(
    const Work& work, v1::ReplyRequest reply) {
  ASSIGN_OR_RETURN(const ReplyAddress address,
                   ReadReplyAddress(PropertiesOf(work)));
  const ReactiveCommonsConfig& config = context_.config;
  ASSIGN_OR_RETURN(
      v1::Message message,
      reply.has_error()
          ? WriteErrorReply(config.app_name, address, reply.error())
          : WriteReply(config.app_name, address,
                       std::move(*reply.mutable_message())));
  return context_.Addressed(std::move(message), config.global_reply_exchange,
                            address.reply_id);
}

}  // namespace sidehare
