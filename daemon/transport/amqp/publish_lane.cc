#include "daemon/transport/amqp/publish_lane.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"
#include "daemon/transport/amqp/methods.h"

namespace sidehare::amqp {

using absl::StatusCode;

void PublishLane::Add(std::unique_ptr<PendingPublish> publish) {
  waiting_.push_back(std::move(publish));
  Pump();
}

void PublishLane::Pump() {
  while (!waiting_.empty() && !alone_) {
    if (waiting_.front()->suspect && ledger_.size() > 0) return;
    Connection* const connection = owner_.ConnectionFor(*this);
    if (connection == nullptr) return;
    std::unique_ptr<PendingPublish> publish = std::move(waiting_.front());
    waiting_.pop_front();

    if (!PropertiesFit(publish->publication.content, connection->frame_max())) {
      Fail(*publish, StatusCode::kInvalidArgument,
           absl::StrCat("the headers do not fit the broker's frame of ",
                        connection->frame_max(), " bytes"));
      continue;
    }
    if (channel_ == nullptr) {
      auto channel = Channel::Open(*connection, *this);
      if (!channel.ok()) {
        Fail(*publish, channel.status().code(), channel.status().message());
        continue;
      }
      channel_ = *std::move(channel);
      channel_->Call(SelectConfirms());
      alone_ = true;
    }
    alone_ |= publish->suspect;
    publish->sent = true;
    publish->returned = false;
    channel_->Publish(publish->publication);
    ledger_.Add(std::move(publish));
  }
}

void PublishLane::CloseChannel() {
  channel_.reset();
  alone_ = false;
  Requeue(ledger_.TakeAll());
}

void PublishLane::Requeue(PendingPublishes publishes) {
  for (size_t i = publishes.size(); i-- > 0;) {
    if (publishes[i]->done == nullptr) continue;
    waiting_.push_front(std::move(publishes[i]));
  }
}

TimePoint PublishLane::Expire(TimePoint now) {
  TimePoint next = TimePoint::max();
  // Callbacks may publish, so they run after both lists have been walked.
  std::vector<PendingPublish> expired;
  const auto visit = [&](PendingPublish& publish) {
    if (publish.done == nullptr) return;
    if (publish.publication.deadline > now) {
      next = std::min(next, publish.publication.deadline);
      return;
    }
    expired.push_back(std::exchange(publish, {}));
  };
  ledger_.ForEach(visit);
  for (const auto& publish : waiting_) visit(*publish);
  if (expired.empty()) return next;
  std::erase_if(waiting_,
                [](const auto& publish) { return publish->done == nullptr; });

  const std::string obstacle = owner_.Obstacle(*this);
  for (PendingPublish& publish : expired) {
    if (publish.sent) {
      Fail(publish, StatusCode::kDeadlineExceeded,
           absl::StrCat("no confirm in time (", obstacle,
                        "); the message may have been queued, so trying again "
                        "may duplicate it"));
    } else {
      Fail(publish, StatusCode::kUnavailable,
           absl::StrCat("not sent: ", obstacle));
    }
  }
  return next;
}

void PublishLane::OnChannelClosed(absl::Status why) {
  PendingPublishes failed = ledger_.TakeAll();
  CloseChannel();
  const bool no_exchange = absl::IsNotFound(why);
  if (failed.size() != 1 || absl::IsUnavailable(why)) {
    for (const auto& publish : failed) publish->suspect = true;
    Requeue(std::exchange(failed, {}));
  } else if (no_exchange && !std::exchange(failed[0]->repaired, true) &&
             owner_.RepairExchange(exchange_)) {
    Requeue(std::exchange(failed, {}));
  } else if (no_exchange) {
    // All that wait would meet the same end, a channel each.
    std::ranges::move(waiting_, std::back_inserter(failed));
    waiting_.clear();
  }
  for (const auto& publish : failed) Fail(*publish, why.code(), why.message());
  Pump();
  owner_.OnLaneIdle();
}

void PublishLane::OnConfirm(uint64_t sequence, bool multiple, bool accepted) {
  PendingPublishes confirmed = ledger_.Take(sequence, multiple);
  if (ledger_.size() == 0) {
    alone_ = false;
    // On RabbitMQ 3.10, a channel that has found a quorum queue without a
    // leader goes on nacking after the election. A full queue's nacks come in
    // floods.
    if (!accepted && Now() >= next_renewal_) {
      next_renewal_ = Now() + std::chrono::milliseconds(100);
      CloseChannel();
    }
  }

  // Those that go again are back in line before any callback can publish.
  PendingPublishes again;
  for (auto& publish : confirmed) {
    if (publish->done == nullptr) continue;
    if (!accepted) {
      if (owner_.AwaitElection(exchange_)) again.push_back(std::move(publish));
    } else if (publish->returned && !std::exchange(publish->repaired, true) &&
               owner_.RepairRoute(publish->publication)) {
      publish->sent = false;
      again.push_back(std::move(publish));
    }
  }
  Requeue(std::move(again));

  for (const auto& publish : confirmed) {
    if (publish == nullptr || publish->done == nullptr) continue;
    if (!accepted) {
      Fail(*publish, StatusCode::kResourceExhausted,
           "the broker refused the message; a queue is full or has failed");
    } else if (publish->returned) {
      Fail(*publish, StatusCode::kFailedPrecondition,
           "no queue took the message; declare and bind one, or set "
           "allow_unroutable");
    } else {
      publish->done(absl::OkStatus());
    }
  }
  Pump();
  if (size() == 0) owner_.OnLaneIdle();
}

void PublishLane::OnContent(Inbound inbound) { ledger_.MarkReturned(inbound); }

void PublishLane::Fail(PendingPublish& publish, StatusCode code,
                       absl::string_view reason) const {
  if (publish.done == nullptr) return;
  const std::string key = Quoted(publish.publication.routing_key);
  publish.done(absl::Status(
      code, exchange_.empty()
                ? absl::StrCat("publish to queue ", key, ": ", reason)
                : absl::StrCat("publish to exchange ", Quoted(exchange_),
                               " with key ", key, ": ", reason)));
}

}  // namespace sidehare::amqp
