#include "daemon/transport/amqp/publisher.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace sidehare::amqp {
namespace {

constexpr size_t kMaxChannels = 128;
// Unroutable messages may be the sender's fault, and may come in floods.
constexpr Duration kGeneralRepairInterval = std::chrono::seconds(5);
constexpr Duration kElectionTime = std::chrono::seconds(5);
constexpr Duration kLeastElectionPause = std::chrono::milliseconds(200);

}  // namespace

Publisher::Publisher(EventLoop& loop, const Connector& connector,
                     Declarer& declarer)
    : connector_(connector),
      declarer_(declarer),
      election_(loop),
      expiry_(loop),
      pump_(loop, [this] { PumpAll(); }) {
  declarer_.set_on_healed([this] { Resume(); });
}

void Publisher::Publish(Publication publication, Done done) {
  ExpireAt(publication.deadline);
  if (last_lane_ == nullptr || last_lane_->exchange() != publication.exchange) {
    std::unique_ptr<PublishLane>& lane = lanes_[publication.exchange];
    if (lane == nullptr) {
      lane = std::make_unique<PublishLane>(
          publication.exchange, static_cast<PublishLane::Owner&>(*this));
    }
    last_lane_ = lane.get();
  }
  auto publish =
      std::make_unique<PendingPublish>(std::move(publication), std::move(done));
  publish->suspect = publish->publication.may_be_refused;
  last_lane_->Add(std::move(publish));
}

void Publisher::OnUp() {
  declarer_.AfterPending([this] {
    declared_ = true;
    declared_at_ = Now();
    Resume();
  });
}

void Publisher::OnDown() {
  declared_ = false;
  repairing_.clear();
  for (const auto& [exchange, lane] : lanes_) lane->CloseChannel();
}

Connection* Publisher::ConnectionFor(const PublishLane& lane) {
  if (!declared_ || !connector_.publishing().writable()) return nullptr;
  if (!repairing_.empty() && repairing_.contains(lane.exchange())) {
    return nullptr;
  }
  if (electing_.contains(lane.exchange())) return nullptr;
  if (!lane.has_channel() &&
      (absl::IsFailedPrecondition(declarer_.ExchangeStatus(lane.exchange())) ||
       !MakeRoomForChannel())) {
    return nullptr;
  }
  return &connector_.publishing();
}

std::string Publisher::Obstacle(const PublishLane& lane) const {
  if (!connector_.up()) return connector_.problem();
  if (const auto& reason = connector_.publishing().blocked()) {
    return absl::StrCat("the broker has blocked publishing: ", *reason);
  }
  if (const absl::Status status = declarer_.ExchangeStatus(lane.exchange());
      !status.ok()) {
    return std::string(status.message());
  }
  return declared_ ? "the broker is slow" : "declaring the topology";
}

bool Publisher::RepairExchange(const std::string& exchange) {
  if (!declarer_.DeclaresExchange(exchange)) return false;
  declarer_.RepairAll();
  HoldUntilDeclared(exchange);
  return true;
}

bool Publisher::RepairRoute(const Publication& unroutable) {
  if (unroutable.exchange.empty()) {
    if (!declarer_.RepairQueue(unroutable.routing_key)) return false;
  } else if (!repairing_.contains(unroutable.exchange)) {
    if (Now() < next_general_repair_) return false;
    next_general_repair_ = Now() + kGeneralRepairInterval;
    declarer_.RepairAll();
  }
  HoldUntilDeclared(unroutable.exchange);
  return true;
}

// The node that we lost may have been a quorum queue's leader, and that queue
// nacks until it has another. A full queue nacks too, so patience is short, and
// the pauses double: each try may reach the queue's siblings again.
bool Publisher::AwaitElection(const std::string& exchange) {
  const Duration elapsed = Now() - declared_at_;
  if (connector_.connects() == 1 || elapsed > kElectionTime) return false;
  electing_.insert(exchange);
  if (!election_.pending()) {
    election_.After(std::max(elapsed, kLeastElectionPause), [this] {
      electing_.clear();
      Resume();
    });
  }
  return true;
}

void Publisher::HoldUntilDeclared(const std::string& exchange) {
  ++repairing_[exchange];
  declarer_.AfterPending([this, exchange] {
    if (--repairing_[exchange] > 0) return;
    repairing_.erase(exchange);
    Resume();
  });
}

void Publisher::OnLaneIdle() {
  if (lanes_.size() > ChannelLimit()) Resume();
}

size_t Publisher::ChannelLimit() const {
  return std::min(kMaxChannels, connector_.publishing().channel_max());
}

bool Publisher::MakeRoomForChannel() {
  // A closed channel keeps its number until the broker has answered.
  const bool has_number = connector_.publishing().has_free_channel();
  if (lanes_.size() <= ChannelLimit()) return has_number;
  size_t channels = 0;
  PublishLane* idle = nullptr;
  for (const auto& [exchange, lane] : lanes_) {
    if (!lane->has_channel()) continue;
    ++channels;
    if (lane->size() == 0) idle = lane.get();
  }
  if (channels < ChannelLimit()) return has_number;
  if (idle != nullptr) idle->CloseChannel();
  return idle != nullptr && has_number;
}

std::vector<PublishLane*> Publisher::Lanes() const {
  std::vector<PublishLane*> lanes;
  lanes.reserve(lanes_.size());
  for (const auto& [exchange, lane] : lanes_) lanes.push_back(lane.get());
  return lanes;
}

void Publisher::PumpAll() {
  last_lane_ = nullptr;
  absl::erase_if(lanes_, [](const auto& entry) {
    return entry.second->size() == 0 && !entry.second->has_channel();
  });
  const std::vector<PublishLane*> lanes = Lanes();
  ++round_;
  for (size_t i = 0; i < lanes.size(); ++i) {
    PublishLane& lane = *lanes[(round_ + i) % lanes.size()];
    const bool had_channel = lane.has_channel();
    lane.Pump();
    // Finding no room walks every lane, so one such answer serves the round.
    if (!had_channel && !lane.has_channel() &&
        lanes.size() > 2 * kMaxChannels) {
      for (PublishLane* other : lanes) {
        if (other->has_channel()) other->Pump();
      }
      return;
    }
  }
}

void Publisher::ExpireAt(TimePoint deadline) {
  if (deadline >= next_expiry_) return;
  next_expiry_ = deadline;
  expiry_.At(deadline, [this] { Expire(); });
}

void Publisher::Expire() {
  const TimePoint start = Now();
  next_expiry_ = TimePoint::max();
  TimePoint next = TimePoint::max();
  for (PublishLane* lane : Lanes()) next = std::min(next, lane->Expire(start));
  // A sweep visits every publish, so sweeps get a tenth of the time at most.
  const TimePoint end = Now();
  ExpireAt(std::max(next, end + 10 * (end - start)));
  Resume();
}

}  // namespace sidehare::amqp
