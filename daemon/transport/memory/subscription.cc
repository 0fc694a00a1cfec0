#include "daemon/transport/memory/subscription.h"

#include <utility>

#include "daemon/base/status_macros.h"

namespace sidehare::memory {
namespace {

// Exclusive queues are never lost here, so generated names never change.
constexpr uint64_t kConnection = 1;
// A change to the topology brings the next try forward.
constexpr Duration kRetryDelay = std::chrono::seconds(1);
// Nothing says when another subscription gives bytes back to the budget.
constexpr Duration kBudgetPoll = std::chrono::milliseconds(25);
constexpr size_t kDeliveriesPerTurn = 256;

size_t DeliveryCost(const Message& message) {
  return message.content.size() + kInboundOverheadBytes;
}

absl::Status NotLive() {
  return absl::UnavailableError("the subscription is not live");
}

}  // namespace

MemorySubscription::MemorySubscription(SubscriptionContext& context,
                                       SubscribeOptions options,
                                       Subscriber& subscriber)
    : context_(context),
      options_(std::move(options)),
      subscriber_(subscriber),
      id_(++context.last_id),
      deliver_(context.loop, [this] { Deliver(); }),
      redeclare_(context.loop, [this] { RunRedeclare(); }),
      start_timer_(context.loop),
      budget_timer_(context.loop) {
  StartAfter(Duration::zero());
}

MemorySubscription::~MemorySubscription() {
  for (Entry& entry : TakeUnsettled()) {
    if (const auto queue = queue_.lock()) {
      queue->Requeue(std::move(entry), /*was_delivered=*/true);
    }
  }
  Cancel();
  context_.declarations.SetPlan(id_, {});
  for (Done& done : redeclarations_) done(NotLive());
}

void MemorySubscription::Settle(uint64_t tag, Settlement settlement,
                                absl::string_view /*reason*/) {
  auto settled = unsettled_.extract(tag);
  if (settled.empty()) return;
  Entry& entry = settled.mapped();
  context_.broker.store().NoteSettled(*entry.message);
  const auto queue = queue_.lock();
  if (queue == nullptr) return;
  if (settlement == Settlement::kRequeue) {
    queue->Requeue(std::move(entry), /*was_delivered=*/true);
  } else if (settlement == Settlement::kDiscard) {
    queue->Discard(std::move(entry));
  }
  queue->Wake();
}

void MemorySubscription::Cancel() {
  cancelled_ = true;
  context_.refused.erase(id_);
  if (!std::exchange(live_, false)) return;
  const auto queue = queue_.lock();
  for (Outgoing& outgoing : std::exchange(outbox_, {})) {
    queue->Requeue(std::move(outgoing.entry), /*was_delivered=*/false);
  }
  queue->RemoveConsumer(*this);
  // An exclusive consumer may be waiting for this one to go.
  if (!context_.refused.empty()) context_.retry_refused.Schedule();
}

void MemorySubscription::SetPrefetch(uint32_t prefetch) {
  options_.prefetch = prefetch;
  WakeQueue();
}

void MemorySubscription::Redeclare(Done done) {
  if (!live_) return done(NotLive());
  redeclarations_.push_back(std::move(done));
  redeclare_.Schedule();
}

void MemorySubscription::RunRedeclare() {
  // A callback may destroy this.
  std::vector<Done> waiting = std::exchange(redeclarations_, {});
  const absl::Status status =
      live_ ? DeclarePlan(subscriber_.Plan(kConnection)) : NotLive();
  for (Done& done : waiting) done(status);
}

absl::Status MemorySubscription::TopologyProblem() const {
  return options_.background ? absl::OkStatus() : topology_status_;
}

void MemorySubscription::StartAfter(Duration delay) {
  start_timer_.After(delay, [this] { Start(); });
}

void MemorySubscription::Start() {
  if (!interruption_.ok()) {
    subscriber_.OnInterrupted(std::exchange(interruption_, absl::OkStatus()));
  }
  if (cancelled_) return;
  const absl::Status status = Attach();
  if (cancelled_) return;
  if (!status.ok()) {
    context_.refused[id_] = this;
    StartAfter(kRetryDelay);
    subscriber_.OnInterrupted(status);
    return;
  }
  context_.refused.erase(id_);
  // A copy: the subscriber may delete the queue.
  const std::string name = queue_.lock()->name();
  subscriber_.OnLive(name);
}

absl::Status MemorySubscription::Attach() {
  const SubscriptionPlan plan = subscriber_.Plan(kConnection);
  if (cancelled_) return NotLive();
  topology_status_ = DeclarePlan(plan);
  RETURN_IF_ERROR(topology_status_);
  RETURN_IF_ERROR(context_.declarations.Restore(plan.queue));
  ASSIGN_OR_RETURN(const std::shared_ptr<Queue> queue,
                   context_.broker.FindOrMakeQueue(plan.queue));
  RETURN_IF_ERROR(queue->AddConsumer(*this, options_));
  queue_ = queue;
  type_ = queue->rules().type;
  live_ = true;
  return absl::OkStatus();
}

absl::Status MemorySubscription::DeclarePlan(const SubscriptionPlan& plan) {
  context_.declarations.SetPlan(id_, plan.topology);
  return context_.declarations.Declare(plan.topology);
}

void MemorySubscription::OnQueueDeleted() {
  live_ = false;
  outbox_.clear();
  TakeUnsettled();
  interruption_ = absl::UnavailableError("the queue was deleted");
  StartAfter(Duration::zero());
}

bool MemorySubscription::HasRoomFor(const Message& message) {
  const size_t held = outbox_.size() + unsettled_.size();
  if (held >= (options_.no_ack ? kDeliveriesPerTurn : options_.prefetch)) {
    return false;
  }
  if (held == 0 || DeliveryCost(message) <= context_.unsettled.available()) {
    return true;
  }
  if (!budget_timer_.pending()) {
    budget_timer_.After(kBudgetPoll, [this] { WakeQueue(); });
  }
  return false;
}

void MemorySubscription::Take(Entry entry) {
  ByteBudget::Lease lease =
      context_.unsettled.Take(DeliveryCost(*entry.message));
  outbox_.push_back({std::move(entry), std::move(lease)});
  deliver_.Schedule();
}

void MemorySubscription::Deliver() {
  // The subscriber may add to the outbox or empty it.
  for (size_t count = 0; count < kDeliveriesPerTurn && !outbox_.empty();
       ++count) {
    Inbound inbound = ToInbound(outbox_.front());
    if (!options_.no_ack) {
      Entry& entry = outbox_.front().entry;
      context_.broker.store().NoteDelivered(*entry.message);
      unsettled_.emplace_hint(unsettled_.end(), inbound.tag, std::move(entry));
    }
    outbox_.pop_front();
    subscriber_.OnDelivery(std::move(inbound));
  }
  if (!outbox_.empty()) deliver_.Schedule();
  if (options_.no_ack) WakeQueue();
}

Inbound MemorySubscription::ToInbound(Outgoing& outgoing) {
  const Entry& entry = outgoing.entry;
  Inbound inbound = {.tag = ++last_tag_,
                     .exchange = entry.message->exchange,
                     .routing_key = entry.message->keys.front(),
                     .redelivered = entry.returns > 0,
                     .content = entry.message->content,
                     .lease = std::move(outgoing.lease)};
  const auto set_header = [&](absl::string_view name, uint64_t number) {
    // They were parsed when it was published.
    RawProperties properties =
        *RawProperties::Parse(inbound.content.properties);
    properties.SetInt(name, static_cast<int64_t>(number));
    inbound.content.properties = properties.Serialize();
  };
  if (type_ == QueueType::kStream) {
    set_header("x-stream-offset", entry.sequence);
  } else if (type_ == QueueType::kQuorum && entry.returns > 0) {
    set_header("x-delivery-count", entry.returns);
  }
  return inbound;
}

std::vector<Entry> MemorySubscription::TakeUnsettled() {
  std::vector<Entry> entries;
  for (auto& [tag, entry] : std::exchange(unsettled_, {})) {
    context_.broker.store().NoteSettled(*entry.message);
    entries.push_back(std::move(entry));
  }
  return entries;
}

void MemorySubscription::WakeQueue() {
  if (const auto queue = queue_.lock()) queue->Wake();
}

}  // namespace sidehare::memory
