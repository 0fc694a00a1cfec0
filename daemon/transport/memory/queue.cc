#include "daemon/transport/memory/queue.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"

namespace sidehare::memory {

Queue::Queue(EventLoop& loop, QueueHost& host, std::string name,
             QueueRules rules)
    : host_(host),
      name_(std::move(name)),
      rules_(std::move(rules)),
      dispatch_(loop, [this] { Dispatch(); }),
      dispatch_timer_(loop),
      disuse_timer_(loop) {
  WatchForDisuse();
}

void Queue::Redeclare(QueueRules rules) {
  rules_ = std::move(rules);
  WatchForDisuse();
}

absl::Status Queue::AddConsumer(Consumer& consumer,
                                const SubscribeOptions& options) {
  if (options.exclusive && rules_.single_active_consumer) {
    return absl::FailedPreconditionError(absl::StrCat(
        "queue ", Quoted(name_),
        " has a single active consumer, so none can be exclusive"));
  }
  if (!consumers_.empty() && (options.exclusive || consumers_[0].exclusive)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "queue ", Quoted(name_),
        " is in exclusive use, or has a consumer and so cannot be; stop the "
        "other consumer"));
  }
  Seat seat = {.consumer = &consumer, .exclusive = options.exclusive};
  RETURN_IF_ERROR(Prepare(options, seat));
  const bool first_stays = rules_.single_active_consumer && !consumers_.empty();
  consumers_.insert(
      std::find_if(
          consumers_.begin() + (first_stays ? 1 : 0), consumers_.end(),
          [&](const Seat& other) { return other.priority < seat.priority; }),
      seat);
  WatchForDisuse();
  Wake();
  return absl::OkStatus();
}

void Queue::RemoveConsumer(Consumer& consumer) {
  std::erase_if(consumers_,
                [&](const Seat& seat) { return seat.consumer == &consumer; });
  WatchForDisuse();
  Wake();
  if (rules_.auto_delete && consumers_.empty()) host_.Remove(name_);
}

void Queue::OnDeleted() {
  for (const Seat& seat : std::exchange(consumers_, {})) {
    seat.consumer->OnQueueDeleted();
  }
}

void Queue::DispatchBy(TimePoint when) {
  if (when == TimePoint::max() ||
      (dispatch_timer_.pending() && dispatch_timer_.expiry() <= when)) {
    return;
  }
  dispatch_timer_.At(when, [this] { Dispatch(); });
}

TimePoint Queue::ExpiryOf(std::optional<Duration> own_ttl) const {
  if (!own_ttl && !rules_.message_ttl) return TimePoint::max();
  return Now() + std::min(own_ttl.value_or(Duration::max()),
                          rules_.message_ttl.value_or(Duration::max()));
}

void Queue::WatchForDisuse() {
  if (rules_.expires && consumers_.empty()) {
    disuse_timer_.After(*rules_.expires, [this] { host_.Remove(name_); });
  } else {
    disuse_timer_.Cancel();
  }
}

}  // namespace sidehare::memory
