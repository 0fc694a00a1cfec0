#include "daemon/bus/publish_batch.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/ids.h"
#include "daemon/base/status_macros.h"
#include "daemon/bus/copy_store.h"
#include "daemon/bus/relay.h"
#include "daemon/bus/stamp.h"
#include "daemon/wire/properties.h"

namespace sidehare {
namespace {

void EnsureId(v1::Message& message) {
  if (message.message_id().empty()) message.set_message_id(NewUuid());
}

absl::Status Address(const TransportConfig& config, v1::PublishRequest& request,
                     Publication& publication) {
  if (request.has_queue()) {
    if (request.has_routing_key() || request.queue().empty()) {
      return absl::InvalidArgumentError(
          "`queue` must be a name, and cannot go with `routing_key`");
    }
    publication.routing_key = std::move(*request.mutable_queue());
  } else {
    publication.exchange =
        request.has_exchange() ? request.exchange() : config.default_exchange;
    publication.routing_key = request.has_routing_key()
                                  ? std::move(*request.mutable_routing_key())
                                  : request.message().type();
  }
  RETURN_IF_ERROR(ValidateName("exchange name", publication.exchange));
  RETURN_IF_ERROR(ValidateName("routing key", publication.routing_key));

  if (request.has_allow_unroutable()) {
    publication.mandatory = !request.allow_unroutable();
  } else if (const auto setting =
                 config.allow_unroutable.find(publication.exchange);
             setting != config.allow_unroutable.end()) {
    publication.mandatory = !setting->second;
  }
  // RabbitMQ 3.10 returns a direct reply even when it has delivered it.
  if (publication.exchange.empty() &&
      absl::StartsWith(publication.routing_key, "amq.rabbitmq.reply-to.")) {
    publication.mandatory = false;
  }
  return absl::OkStatus();
}

absl::Status AddressSync(const v1::PublishRequest& request, Duration delay,
                         Publication& publication) {
  if (!publication.exchange.empty() || delay.count() > 0) {
    return absl::InvalidArgumentError(
        "the sync transport has no exchanges and no delays");
  }
  publication.exchange =
      request.has_queue() ? publication.routing_key : request.message().type();
  return absl::OkStatus();
}

absl::Status Encode(const Bus& bus, const Endpoint& endpoint,
                    v1::Message& message, Publication& publication) {
  const size_t limit = bus.config().server.max_message_size;
  if (message.body().size() > limit) {
    return absl::InvalidArgumentError(
        absl::StrCat("the body has ", message.body().size(),
                     " bytes, and server.max_message_size is ", limit));
  }
  if (!message.headers().empty() &&
      message.headers().contains(kStampVersionHeader)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the header ", kStampVersionHeader, " is the daemon's own"));
  }
  ASSIGN_OR_RETURN(publication.content.properties, EncodeProperties(message));
  if (!message.user_id().empty()) {
    const Transport::UserCheck check =
        endpoint.transport->CheckUser(message.user_id());
    if (check == Transport::UserCheck::kRefused) {
      return absl::PermissionDeniedError(
          "user_id must be empty, or the user that the daemon logs in as");
    }
    publication.may_be_refused = check == Transport::UserCheck::kUnknown;
  }
  publication.content.body = std::move(*message.mutable_body());
  return absl::OkStatus();
}

void PublishLater(Endpoint& endpoint, Publication publication, Duration delay,
                  Done done) {
  Stamp stamp = {.exchange = publication.exchange,
                 .routing_key = publication.routing_key,
                 .target_exchange = publication.exchange,
                 .target_key = publication.routing_key,
                 .allow_unroutable = !publication.mandatory,
                 .transport = endpoint.config.name,
                 .due = CopyStore::DueAfter(delay)};
  endpoint.relay->NoteMissed();
  auto content = std::make_unique<Content>(std::move(publication.content));
  const Content& original = *content;
  endpoint.copies->Wait(
      original, std::move(stamp), publication.deadline,
      [content = std::move(content), done = std::move(done)](
          absl::Status status) mutable { done(std::move(status)); });
}

}  // namespace

Batch::Batch(Bus& bus, PublishRequests requests, const Caller& caller)
    : bus_(bus),
      requests_(std::move(requests)),
      caller_(caller),
      bytes_(kPublishOverheadBytes),
      slots_(requests_.size()) {
  for (v1::PublishRequest& request : requests_) {
    const v1::Message& message = *request.mutable_message();
    bytes_ += kPublishOverheadBytes + (message.headers().empty()
                                           ? message.body().size()
                                           : message.ByteSizeLong());
  }
}

void Batch::Filter(Task done) {
  absl::StatusOr<std::shared_ptr<const Chain>> chain;
  for (int i = 0; i < requests_.size(); ++i) {
    v1::PublishRequest& request = requests_[i];
    if (i == 0 || request.bus() != requests_[i - 1].bus()) {
      chain = bus_.FindChain(request.bus());
    }
    if (!chain.ok()) {
      Fail(i, chain.status());
      continue;
    }
    if ((*chain)->empty()) continue;
    auto group = std::ranges::find(groups_, *chain, &Group::chain);
    if (group == groups_.end()) {
      group = groups_.insert(group, {*chain, {.trace = caller_.trace}});
    }
    EnsureId(*request.mutable_message());
    group->passage.items.push_back({request.mutable_message()});
    group->indices.push_back(i);
  }
  if (groups_.empty()) return done();

  done_ = std::move(done);
  unfinished_ = groups_.size() + 1;
  for (Group& group : groups_) {
    group.chain->Run(group.passage, [this] { FinishOne(); });
  }
  FinishOne();
}

void Batch::FailFiltered() {
  for (const Group& group : groups_) {
    for (size_t i = 0; i < group.indices.size(); ++i) {
      const absl::Status& status = group.passage.items[i].status;
      if (!status.ok()) Fail(group.indices[i], status);
    }
  }
}

void Batch::Send(WhenFull when_full, Task done) {
  FailFiltered();
  done_ = std::move(done);
  unfinished_ = 1;
  for (int i = 0; i < requests_.size(); ++i) {
    if (slots_[i].failed) continue;
    if (const absl::Status status = SendOne(i, when_full); !status.ok()) {
      Fail(i, status);
    }
  }
  PublishRequests().Swap(&requests_);
  FinishOne();
}

absl::Status Batch::SendOne(int index, WhenFull when_full) {
  v1::PublishRequest& request = requests_[index];
  v1::Message& message = *request.mutable_message();
  EnsureId(message);
  if (index == 0) first_message_id_ = message.message_id();
  Slot& slot = slots_[index];
  ASSIGN_OR_RETURN(slot.endpoint,
                   bus_.EndpointForType(request.transport(), message.type()));
  Endpoint& endpoint = *slot.endpoint;
  Duration delay{};
  if (request.has_delay()) {
    ASSIGN_OR_RETURN(delay, ReadDuration("delay", request.delay()));
  }
  Publication publication = {
      .deadline =
          std::min(caller_.deadline, start_ + endpoint.config.publish_timeout)};
  RETURN_IF_ERROR(Address(endpoint.config, request, publication));
  if (endpoint.is_sync()) {
    RETURN_IF_ERROR(AddressSync(request, delay, publication));
  }
  RETURN_IF_ERROR(Encode(bus_, endpoint, message, publication));

  slot.bytes = publication.content.size() + kPublishOverheadBytes +
               (endpoints_.empty() ? caller_.bytes : 0);
  if (when_full == WhenFull::kRefuse && !bus_.HasRoom(endpoint, slot.bytes)) {
    return absl::ResourceExhaustedError(
        "not sent: unconfirmed publishes fill server.max_buffered; try later");
  }
  if (std::ranges::count(endpoints_, &endpoint) == 0) {
    endpoints_.push_back(&endpoint);
  }
  endpoint.buffered_bytes += slot.bytes;
  ++endpoint.unconfirmed;
  ++unfinished_;
  Done done = [this, index](const absl::Status& status) {
    OnOutcome(index, status);
  };
  if (delay.count() > 0) {
    PublishLater(endpoint, std::move(publication), delay, std::move(done));
  } else {
    endpoint.transport->Publish(std::move(publication), std::move(done));
  }
  return absl::OkStatus();
}

void Batch::OnOutcome(int index, const absl::Status& status) {
  Endpoint& endpoint = *slots_[index].endpoint;
  endpoint.buffered_bytes -= slots_[index].bytes;
  --endpoint.unconfirmed;
  if (status.ok()) {
    ++endpoint.counters.publishes[0];
  } else {
    Fail(index, status);
  }
  FinishOne();
}

void Batch::Fail(int index, const absl::Status& status) {
  Slot& slot = slots_[index];
  slot.failed = true;
  // One that was refused before it was routed counts where it would have gone.
  if (slot.endpoint == nullptr) {
    const v1::PublishRequest& request = requests_[index];
    slot.endpoint =
        bus_.EndpointForType(request.transport(), request.message().type())
            .value_or(nullptr);
  }
  if (slot.endpoint != nullptr) {
    ++slot.endpoint->counters.publishes.at(status.raw_code());
  } else {
    ++bus_.routeless_publishes();
  }
  AddFailure(index, status, failures_);
}

void Batch::FinishOne() {
  if (--unfinished_ > 0) return;
  if (!endpoints_.empty()) RecordLatency();
  std::exchange(done_, nullptr)();
}

// The caller waits for the whole batch, so one reading of the clock serves all.
void Batch::RecordLatency() const {
  const LatencyHistogram::Sample sample(Now() - start_);
  for (const Slot& slot : slots_) {
    if (!slot.failed) slot.endpoint->counters.confirm_latency.Add(sample);
  }
}

PublishFailures Batch::TakeFailures() {
  std::sort(failures_.pointer_begin(), failures_.pointer_end(),
            [](const v1::PublishFailure* a, const v1::PublishFailure* b) {
              return a->index() < b->index();
            });
  return std::move(failures_);
}

bool Batch::LeftRoom() const {
  return std::ranges::all_of(endpoints_, [this](const Endpoint* endpoint) {
    return bus_.HasRoom(*endpoint, 0);
  });
}

}  // namespace sidehare
