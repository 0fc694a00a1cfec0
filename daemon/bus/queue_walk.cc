#include "daemon/bus/queue_walk.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"

namespace sidehare {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

constexpr uint32_t kPageSize = 500;
constexpr Duration kPollInterval = 10ms;
constexpr Duration kTurnPatience = 10s;
constexpr Duration kReturnPatience = 2s;
// A page that is this quiet has all that it will get.
constexpr Duration kSilence = 500ms;

}  // namespace

// Nothing is settled while it is open, so it gets one prefetch and no more.
class QueueWalk::Page : public Subscriber {
 public:
  Page(QueueWalk& walk, uint32_t size)
      : size(size),
        subscription(
            walk.endpoint_.transport->Subscribe({.prefetch = size}, *this)),
        walk_(walk) {}

  void Close() {
    open = false;
    subscription->Cancel();
  }

  void AckRemoved() {
    for (const uint64_t tag : std::exchange(removed, {})) {
      subscription->Settle(tag, Settlement::kAck);
      --held;
    }
  }

  const uint32_t size;
  bool open = true;
  bool live = false;
  uint32_t held = 0;
  std::vector<uint64_t> removed;
  const std::unique_ptr<Subscription> subscription;

 private:
  SubscriptionPlan Plan(uint64_t /*connection*/) override {
    return {.queue = walk_.queue_};
  }
  void OnLive(const std::string& /*queue*/) override { live = true; }
  void OnDelivery(Inbound inbound) override {
    walk_.OnDelivery(*this, std::move(inbound));
  }
  void OnInterrupted(const absl::Status& why) override {
    held = 0;
    removed.clear();
    walk_.status_.Update(why);
    walk_.Resume();
  }

  QueueWalk& walk_;
};

std::shared_ptr<QueueWalk> QueueWalk::Start(Bus& bus, Endpoint& endpoint,
                                            std::string queue,
                                            std::shared_ptr<Visitor> visitor) {
  auto walk = std::make_shared<QueueWalk>(bus, endpoint, std::move(queue),
                                          std::move(visitor));
  walk->self_ = walk;
  walk->timer_.After({}, [raw = walk.get()] { raw->WaitForTurn(); });
  return walk;
}

QueueWalk::QueueWalk(Bus& bus, Endpoint& endpoint, std::string queue,
                     std::shared_ptr<Visitor> visitor)
    : bus_(bus),
      endpoint_(endpoint),
      queue_(std::move(queue)),
      lock_name_(absl::StrCat(Quoted(endpoint.config.name), queue_)),
      visitor_(std::move(visitor)),
      timer_(bus.loop()),
      advance_(bus.loop(), [this] { Advance(); }) {}

QueueWalk::~QueueWalk() = default;

void QueueWalk::Count(absl::AnyInvocable<void(QueueCounts)> next) {
  endpoint_.transport->GetQueue(
      queue_, [self = shared_from_this(), next = std::move(next)](
                  const absl::StatusOr<QueueCounts>& counts) mutable {
        if (!absl::IsNotFound(counts.status())) {
          self->status_.Update(counts.status());
        }
        next(counts.value_or(QueueCounts{}));
      });
}

// Another reader holds messages that this one would miss without knowing.
void QueueWalk::WaitForTurn() {
  if (visitor_->satisfied()) return End();
  if (!locked_) {
    locked_ = bus_.scanned_queues().insert(lock_name_).second;
    if (!locked_) return timer_.After(kPollInterval, [this] { WaitForTurn(); });
    turn_deadline_ = Now() + kTurnPatience;
  }
  Count([this](QueueCounts counts) {
    if (counts.consumers == 0) {
      unseen_ = counts.messages;
      walking_ = true;
      return Resume();
    }
    if (Now() < turn_deadline_) {
      return timer_.After(5 * kPollInterval, [this] { WaitForTurn(); });
    }
    status_ = absl::UnavailableError(absl::StrCat(
        "another consumer is reading queue ", Quoted(queue_), "; try later"));
    End();
  });
}

void QueueWalk::OpenPage() {
  // Each page that is held takes a channel, so they grow.
  const uint64_t size = uint64_t{kPageSize} * (1 + pages_.size() / 4);
  pages_.push_back(std::make_unique<Page>(
      *this, std::min<uint64_t>({size, unseen_, kMaxPrefetch})));
  WatchForSilence();
}

void QueueWalk::OnDelivery(Page& page, Inbound inbound) {
  ++page.held;
  Resume();
  if (unseen_ == 0) return;
  --unseen_;
  in_returned_part_ = inbound.redelivered;
  if (visitor_->satisfied()) return;
  ++undecided_;
  const uint64_t tag = inbound.tag;
  visitor_->Visit(std::move(inbound), [this, &page, tag](bool remove) {
    --undecided_;
    if (remove && page.held > 0) page.removed.push_back(tag);
    Resume();
  });
}

// Someone else has taken messages, or they have expired, or a full budget has
// shrunk the prefetch.
void QueueWalk::WatchForSilence() {
  timer_.After(kSilence, [this, unseen = unseen_] {
    if (unseen != unseen_ || !pages_.back()->live) return WatchForSilence();
    Count([this, unseen](QueueCounts counts) {
      if (!walking_ || pages_.empty() || !pages_.back()->open) return;
      if (unseen != unseen_) return WatchForSilence();
      pages_.back()->Close();
      if (counts.messages == 0 && pages_.back()->held == 0) unseen_ = 0;
      Resume();
    });
  });
}

// A quorum queue puts what comes back behind what came back earlier. To keep
// the order, all of that part is taken and returned together.
bool QueueWalk::seen_enough() const {
  return unseen_ == 0 || !status_.ok() ||
         (visitor_->satisfied() && !in_returned_part_);
}

void QueueWalk::Advance() {
  if (!walking_) return;
  if (!pages_.empty()) {
    Page& page = *pages_.back();
    if (page.open && page.held < page.size && status_.ok()) return;
    timer_.Cancel();
    page.Close();
    page.AckRemoved();
    if (undecided_ > 0) return;
    if (page.held == 0) pages_.pop_back();
    visitor_->OnPageDone();
  }
  if (seen_enough()) {
    walking_ = false;
    return ReturnPages();
  }
  if (visitor_->has_room()) OpenPage();
}

// One after the other, and to the end, so that the next walk finds them all.
void QueueWalk::ReturnPages() {
  if (!status_.ok()) pages_.clear();
  if (pages_.empty()) return End();
  Count([this](QueueCounts before) {
    const uint32_t held = pages_.front()->held;
    pages_.pop_front();
    AwaitCount(before.messages + held, Now() + kReturnPatience);
  });
}

void QueueWalk::AwaitCount(uint64_t messages, TimePoint patience) {
  Count([this, messages, patience](QueueCounts counts) {
    const bool back = counts.messages >= messages || Now() >= patience;
    timer_.After(back ? Duration{} : kPollInterval / 5,
                 [this, back, messages, patience] {
                   back ? ReturnPages() : AwaitCount(messages, patience);
                 });
  });
}

void QueueWalk::End() {
  if (locked_) bus_.scanned_queues().erase(lock_name_);
  std::exchange(visitor_, nullptr)->OnEnd(status_);
  bus_.loop().Post([self = std::move(self_)] {});
}

}  // namespace sidehare
