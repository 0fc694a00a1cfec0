#include "daemon/bus/parked_scan.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/bus/copy_store.h"
#include "daemon/bus/queue_walk.h"
#include "daemon/bus/values.h"
#include "daemon/wire/properties.h"
#include "daemon/wire/raw_properties.h"
#include "google/protobuf/util/time_util.h"

namespace sidehare {
namespace {

constexpr uint32_t kDefaultListLimit = 100;

enum class Action : uint8_t { kList, kReplay, kPurge };

struct Order {
  Action action;
  std::string transport;
  std::string queue;
  // Empty for all.
  absl::flat_hash_set<std::string> message_ids;
  uint64_t limit = UINT64_MAX;
  size_t max_response_bytes = 0;
};

v1::ListParkedResponse Listed(Content content, const Stamp& stamp,
                              size_t max_bytes) {
  v1::ListParkedResponse response;
  v1::Message& message = *response.mutable_message();
  // Headers that cannot be shown may be why it is here.
  DecodeProperties(content.properties, message).IgnoreError();
  response.set_exchange(ToUtf8(stamp.exchange));
  response.set_routing_key(ToUtf8(stamp.routing_key));
  response.set_attempts(stamp.attempt);
  response.set_reason(ToUtf8(stamp.reason));
  response.set_body_size(content.body.size());
  if (stamp.parked_at != 0) {
    *response.mutable_parked_at() =
        google::protobuf::util::TimeUtil::MillisecondsToTimestamp(
            stamp.parked_at);
  }
  // Less the body's tag, and the growth of two lengths.
  max_bytes -= 16;
  if (response.ByteSizeLong() > max_bytes) message.clear_headers();
  if (response.ByteSizeLong() > max_bytes) {
    response.set_reason(std::string(CutUtf8(response.reason(), max_bytes / 4)));
  }
  const size_t room = max_bytes - std::min(max_bytes, response.ByteSizeLong());
  if (content.body.size() > room) content.body = content.body.substr(0, room);
  message.set_body(std::move(content.body));
  return response;
}

}  // namespace

class ParkedScan::Visitor : public QueueWalk::Visitor {
 public:
  Visitor(const Bus& bus, Endpoint& origin, Order order,
          const ParkingPlace& place, ParkedSink& sink)
      : bus_(bus),
        origin_(origin),
        order_(std::move(order)),
        source_(*place.endpoint->transport),
        shared_(place.shared),
        sink_(&sink) {}

  void set_walk(std::weak_ptr<QueueWalk> walk) { walk_ = std::move(walk); }

  void Resume() {
    if (has_room()) unwritten_.clear();
    if (const auto walk = walk_.lock()) walk->Resume();
  }

  void Abandon() {
    sink_ = nullptr;
    Resume();
  }

 private:
  void Visit(Inbound inbound, absl::AnyInvocable<void(bool)> decided) override {
    std::optional<Stamp> stamp = Select(inbound);
    if (!stamp) return decided(false);
    ++selected_;
    if (order_.action == Action::kReplay) {
      return Replay(std::move(inbound), *std::move(stamp), std::move(decided));
    }
    if (order_.action == Action::kList) {
      unwritten_.push_back(std::move(inbound.lease));
      sink_->SendListed(Listed(std::move(inbound.content), *stamp,
                               order_.max_response_bytes));
      return decided(false);
    }
    ++total_;
    decided(true);
  }

  // Its stamp, if it is one of those asked for.
  std::optional<Stamp> Select(Inbound& inbound) const {
    absl::StatusOr<std::optional<Stamp>> found =
        OpenCopy(source_, inbound.content);
    if (!found.ok()) return std::nullopt;
    std::optional<Stamp> stamp = *std::move(found);
    if (shared_ && (!stamp || !IsOurs(*stamp))) return std::nullopt;
    // In a queue's own parked queue, it was put there by some other means.
    if (!stamp) {
      stamp = {.exchange = inbound.exchange,
               .routing_key = inbound.routing_key,
               .target_key = order_.queue,
               .queue = order_.queue};
    }
    if (order_.message_ids.empty()) return stamp;
    const auto raw = RawProperties::Parse(inbound.content.properties);
    if (raw.ok() && raw->message_id &&
        order_.message_ids.contains(ToUtf8(*raw->message_id))) {
      return stamp;
    }
    return std::nullopt;
  }

  // Another daemon, or an older file, may call our transport something else.
  bool IsOurs(const Stamp& stamp) const {
    return stamp.owner() == order_.queue && stamp.vhost == origin_.vhost() &&
           (stamp.transport == origin_.config.name ||
            !bus_.endpoints().contains(stamp.transport));
  }

  void Replay(Inbound inbound, Stamp stamp,
              absl::AnyInvocable<void(bool)> decided) {
    stamp.attempt = 1;
    stamp.unhandled_since = 0;
    stamp.allow_unroutable = false;
    origin_.copies->Release(
        WithoutBrokerHistory(std::move(inbound.content)), stamp,
        [this, lease = std::move(inbound.lease),
         decided = std::move(decided)](const absl::Status& status) mutable {
          ++(status.ok() ? total_ : failures_);
          first_failure_.Update(status);
          broker_away_ |=
              absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status);
          decided(status.ok());
        });
  }

  bool satisfied() const override {
    return sink_ == nullptr || broker_away_ || selected_ >= order_.limit;
  }

  bool has_room() const override {
    return sink_ == nullptr || sink_->CanSend();
  }

  void OnPageDone() override {
    if (sink_ != nullptr && sink_->CanSend() && total_ > told_.value_or(0)) {
      sink_->SendTotal(*(told_ = total_));
    }
  }

  void OnEnd(absl::Status status) override {
    if (sink_ == nullptr) return;
    if (told_ != total_) sink_->SendTotal(total_);
    if (failures_ > 0) {
      status.Update({first_failure_.code(),
                     absl::StrCat(failures_,
                                  " could not be replayed and stay parked; the "
                                  "first: ",
                                  first_failure_.message())});
    }
    sink_->Finish(std::move(status));
  }

  const Bus& bus_;
  Endpoint& origin_;
  const Order order_;
  const Transport& source_;
  const bool shared_;
  // Null once the caller has gone.
  ParkedSink* sink_;
  std::weak_ptr<QueueWalk> walk_;
  // Listed messages count as unsettled until they have been written.
  std::vector<ByteBudget::Lease> unwritten_;
  uint64_t selected_ = 0;
  uint64_t total_ = 0;
  std::optional<uint64_t> told_;
  uint64_t failures_ = 0;
  absl::Status first_failure_;
  bool broker_away_ = false;
};

ParkedScan::ParkedScan(std::shared_ptr<Visitor> visitor)
    : visitor_(std::move(visitor)) {}

ParkedScan::~ParkedScan() { visitor_->Abandon(); }

void ParkedScan::Resume() { visitor_->Resume(); }

namespace {

StartedScan Start(Bus& bus, Order order, ParkedSink& sink) {
  RETURN_IF_ERROR(ValidateName("queue name", order.queue));
  ASSIGN_OR_RETURN(Endpoint* const origin,
                   bus.EndpointForQueue(order.transport, order.queue));
  if (origin->is_sync()) {
    return absl::FailedPreconditionError("the sync transport parks nothing");
  }
  const ParkingPlace place = FindParkingPlace(bus, *origin, order.queue);
  auto visitor = std::make_shared<ParkedScan::Visitor>(
      bus, *origin, std::move(order), place, sink);
  visitor->set_walk(
      QueueWalk::Start(bus, *place.endpoint, place.queue, visitor));
  return std::make_unique<ParkedScan>(std::move(visitor));
}

template <typename Request>
StartedScan StartSelected(Bus& bus, Action action, const Request& request,
                          ParkedSink& sink) {
  const v1::ParkedSelection& selection = request.selection();
  if (selection.all() != selection.message_ids().empty()) {
    return absl::InvalidArgumentError(
        "the selection needs either `message_ids` or `all`");
  }
  Order order = {action, request.transport(), request.queue()};
  order.message_ids.insert(selection.message_ids().begin(),
                           selection.message_ids().end());
  if (selection.limit() != 0) order.limit = selection.limit();
  return Start(bus, std::move(order), sink);
}

}  // namespace

StartedScan StartScan(Bus& bus, const v1::ListParkedRequest& request,
                      ParkedSink& sink) {
  Order order = {Action::kList, request.transport(), request.queue()};
  order.limit = request.limit() == 0 ? kDefaultListLimit : request.limit();
  ASSIGN_OR_RETURN(order.max_response_bytes,
                   ReadMaxResponseBytes(request.max_response_bytes()));
  return Start(bus, std::move(order), sink);
}

StartedScan StartScan(Bus& bus, const v1::ReplayParkedRequest& request,
                      ParkedSink& sink) {
  return StartSelected(bus, Action::kReplay, request, sink);
}

StartedScan StartScan(Bus& bus, const v1::PurgeParkedRequest& request,
                      ParkedSink& sink) {
  return StartSelected(bus, Action::kPurge, request, sink);
}

}  // namespace sidehare
