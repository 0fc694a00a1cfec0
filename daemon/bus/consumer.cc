#include "daemon/bus/consumer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/ids.h"
#include "daemon/bus/values.h"

namespace sidehare {
namespace {

constexpr Duration kGroupingTime = std::chrono::milliseconds(1);
// The most that a response spends on its consumer id, and a delivery on its
// id, tags and lengths.
constexpr size_t kResponseOverheadBytes = 32;
constexpr size_t kDeliveryOverheadBytes = 32;
constexpr size_t kRevokedIdBytes = 16;

std::shared_ptr<WorkPool> PoolFor(Endpoint& endpoint,
                                  const std::string& queue) {
  const uint32_t size = endpoint.config.consumer_pool_size;
  if (size == 0) return nullptr;
  if (queue.empty()) return std::make_shared<WorkPool>(size);
  std::weak_ptr<WorkPool>& shared = endpoint.pools[queue];
  std::shared_ptr<WorkPool> pool = shared.lock();
  if (pool == nullptr) shared = pool = std::make_shared<WorkPool>(size);
  return pool;
}

}  // namespace

Consumer::Consumer(std::shared_ptr<Dispatcher> dispatcher, Options options,
                   DeliverySink& sink)
    : dispatcher_(std::move(dispatcher)),
      options_(std::move(options)),
      sink_(sink),
      id_(NewShortId()),
      pool_(PoolFor(dispatcher_->endpoint(), options_.queue)),
      announced_(!options_.announces_itself),
      grouping_(dispatcher_->bus().loop()),
      timeout_(dispatcher_->bus().loop()),
      flush_(dispatcher_->bus().loop(), [this] { Flush(); }) {
  dispatcher_->bus().consumers()[id_] = this;
  dispatcher_->Attach(*this);
}

Consumer::~Consumer() {
  Release();
  dispatcher_->bus().consumers().erase(id_);
  if (pool_.use_count() == 1) {
    dispatcher_->endpoint().pools.erase(options_.queue);
  }
}

void Consumer::OnLive() {
  started_ = true;
  flush_.Schedule();
}

void Consumer::Announce() {
  announced_ = true;
  flush_.Schedule();
}

void Consumer::OnInterrupted(const absl::Status& why) {
  if (!started_ && !absl::IsUnavailable(why)) return End(why);
  waiting_.clear();
  for (const auto& [id, work] : unsettled_) revoked_.push_back(id);
  if (pool_ != nullptr) pool_->Give(unsettled_.size());
  unsettled_.clear();
  flush_.Schedule();
}

void Consumer::Offer(WorkPtr work) {
  work->response_bytes =
      kDeliveryOverheadBytes +
      (work->own_view != nullptr
           ? work->own_view->ByteSizeLong()
           : work->view->ByteSizeLong() +
                 (work->view_has_body ? 0 : work->body().size()));
  if (work->response_bytes + kResponseOverheadBytes >
      options_.max_response_bytes) {
    const Failure failure = {
        v1::NACK_ACTION_PARK,
        absl::StrCat("cannot be delivered: it needs ", work->response_bytes,
                     " bytes, and the consumer's max_response_bytes is ",
                     options_.max_response_bytes)};
    return dispatcher_->Fail(std::move(work), failure, nullptr);
  }
  work->since = Now();
  waiting_.push_back(std::move(work));
  flush_.Schedule();
}

std::vector<WorkPtr> Consumer::TakeExcess(TimePoint limit) {
  if (!full()) return {};
  const auto first =
      waiting_.end() - static_cast<ptrdiff_t>(held() - options_.prefetch);
  const auto last = std::find_if(first, waiting_.end(), [&](const auto& work) {
    return work->since > limit;
  });
  std::vector<WorkPtr> excess(std::make_move_iterator(first),
                              std::make_move_iterator(last));
  waiting_.erase(first, last);
  return excess;
}

WorkPtr Consumer::Take(uint64_t id) {
  const auto found = unsettled_.find(id);
  if (found == unsettled_.end()) return nullptr;
  WorkPtr work = std::move(found->second);
  unsettled_.erase(found);
  if (pool_ != nullptr) pool_->Give(1);
  if (!waiting_.empty() || stopping_) flush_.Schedule();
  return work;
}

Work* Consumer::Find(uint64_t id) {
  const auto found = unsettled_.find(id);
  return found == unsettled_.end() ? nullptr : found->second.get();
}

Done Consumer::WhenAnswered(uint64_t id) {
  return lifetime_.Guard([this, id](const absl::Status& status) {
    Work* const work = Find(id);
    if (work == nullptr) return;
    work->answering = false;
    if (status.ok()) dispatcher_->settler().Ack(Take(id));
  });
}

void Consumer::Stop(absl::Status status) {
  if (stopping_ || ended_) return;
  stopping_ = std::move(status);
  dispatcher_->Detach(*this);
  ReturnWaiting();
  flush_.Schedule();
}

void Consumer::End(absl::Status status) {
  if (ended_) return;
  Release();
  sink_.Finish(std::move(status));
}

void Consumer::Release() {
  if (std::exchange(ended_, true)) return;
  dispatcher_->Detach(*this);
  while (!unsettled_.empty()) {
    dispatcher_->settler().Return(Take(unsettled_.begin()->first));
  }
  ReturnWaiting();
  if (pool_ != nullptr) pool_->Take(flush_, 0);
  dispatcher_->Forget(*this);
}

void Consumer::ReturnWaiting() {
  for (WorkPtr& work : std::exchange(waiting_, {})) {
    dispatcher_->settler().Return(std::move(work));
  }
}

void Consumer::Flush() {
  if (ended_) return;
  if (stopping_ && unsettled_.empty() && revoked_.empty()) {
    return End(*stopping_);
  }
  const bool open = started_ && announced_ && sink_.CanSend();
  const bool new_queue = told_queue_ != dispatcher_->queue();
  const bool has_news = new_queue || !revoked_.empty();
  size_t count = open && !has_news ? Sendable() : 0;
  if (pool_ != nullptr) count = pool_->Take(flush_, count);

  if (count > 0) {
    Ship(count);
  } else if (open && new_queue) {
    told_queue_ = dispatcher_->queue();
    sink_.Send({.consumer_id = id_,
                .queue = *told_queue_,
                .publishers_wait = dispatcher_->endpoint().is_sync()});
  } else if (open && has_news) {
    const auto end =
        revoked_.begin() +
        static_cast<ptrdiff_t>(std::min(
            revoked_.size(), options_.max_response_bytes / kRevokedIdBytes));
    sink_.Send({.consumer_id = id_, .revoked_ids = {revoked_.begin(), end}});
    revoked_.erase(revoked_.begin(), end);
  }
  ArmTimeout();
}

size_t Consumer::Sendable() {
  const size_t ready =
      std::min(waiting_.size(), options_.prefetch - unsettled_.size());
  if (ready == 0) return 0;
  const size_t limit =
      std::min(kResponseTargetBytes,
               options_.max_response_bytes - kResponseOverheadBytes);
  size_t count = 1;
  for (size_t bytes = waiting_[0]->response_bytes; count < ready; ++count) {
    bytes += waiting_[count]->response_bytes;
    if (bytes > limit) return count;
  }
  const TimePoint now = Now();
  const TimePoint until = GroupUntil(count, now);
  if (until <= now) return count;
  // Stopping or moving a timer wakes Asio's thread, so an early one just runs.
  if (!grouping_.pending() || until < grouping_.expiry()) {
    grouping_.At(until, [this] { Flush(); });
  }
  return 0;
}

// Each response costs an application far more than a message in one does.
TimePoint Consumer::GroupUntil(size_t ready, TimePoint now) {
  if (pool_ != nullptr) return now;
  // With more in hand than we have for it, it is not waiting.
  const TimePoint busy =
      unsettled_.size() > ready ? waiting_.front()->since + kGroupingTime : now;
  // The other half of the prefetch keeps the broker at work.
  if (full() || 2 * ready >= options_.prefetch) return busy;
  const TimePoint flooded = flood_.WaitUntil(now);
  awaited_flood_ |= flooded > now;
  return std::max(busy, flooded);
}

void Consumer::Ship(size_t count) {
  const TimePoint now = Now();
  if (std::exchange(awaited_flood_, false)) {
    flood_.OnWaited(waiting_.back()->since, now);
  }
  flood_.OnResponse(count, now);
  DeliverySink::Shipment shipment = {.consumer_id = id_};
  shipment.deliveries.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    WorkPtr work = std::move(waiting_.front());
    waiting_.pop_front();
    work->id = ++last_id_;
    work->since = now;
    shipment.deliveries.push_back(work.get());
    unsettled_.emplace_hint(unsettled_.end(), last_id_, std::move(work));
  }
  dispatcher_->endpoint().counters.delivered += count;
  sink_.Send(std::move(shipment));
  while (options_.auto_ack && !unsettled_.empty()) {
    dispatcher_->settler().Ack(Take(unsettled_.begin()->first));
  }
}

void Consumer::ArmTimeout() {
  if (timeout_.pending() || held() == 0) return;
  TimePoint oldest = TimePoint::max();
  if (!unsettled_.empty()) oldest = unsettled_.begin()->second->since;
  if (!waiting_.empty()) oldest = std::min(oldest, waiting_.front()->since);
  timeout_.At(oldest + options_.ack_timeout, [this] { OnTimeout(); });
}

void Consumer::OnTimeout() {
  const TimePoint now = Now();
  const TimePoint overdue = now - options_.ack_timeout;
  const Failure failure = {
      .reason = absl::StrCat("not settled within the ack_timeout of ",
                             FormatDuration(options_.ack_timeout))};
  while (!unsettled_.empty() && unsettled_.begin()->second->since <= overdue) {
    revoked_.push_back(unsettled_.begin()->first);
    dispatcher_->Fail(Take(revoked_.back()), failure, nullptr);
  }
  // These were never sent, so they have not failed. A stream that has stopped
  // reading must not keep them from others; the rest are just in line.
  const bool stuck =
      !sink_.CanSend() && !dispatcher_->subscription().reads_stream();
  if (!waiting_.empty() && waiting_.front()->since <= overdue) {
    if (stuck) ReturnWaiting();
    for (const WorkPtr& work : waiting_) work->since = now;
  }
  flush_.Schedule();
}

void Consumer::Describe(v1::ConsumerStatus& status) const {
  status.set_transport(dispatcher_->endpoint().config.name);
  status.set_queue(started_ ? dispatcher_->queue() : options_.queue);
  status.set_problem(stopping_ ? "stopping" : dispatcher_->problem());
  status.set_unsettled(unsettled_.size());
  status.set_delivered(last_id_);
}

}  // namespace sidehare
