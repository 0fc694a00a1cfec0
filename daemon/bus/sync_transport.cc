#include "daemon/bus/sync_transport.h"

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"

namespace sidehare {
namespace {

absl::Status NoTopology() {
  return absl::FailedPreconditionError(
      "the sync transport has no exchanges and no queues");
}

// A publish, and its caller.
struct Handover {
  explicit Handover(EventLoop& loop) : deadline(loop) {}

  void Finish(absl::Status status) {
    deadline.Cancel();
    publication = {};
    if (done != nullptr) std::exchange(done, nullptr)(std::move(status));
  }

  Publication publication;
  Done done;
  bool delivered = false;
  Timer deadline;
};
using HandoverPtr = std::shared_ptr<Handover>;

class SyncSubscription;

// One message type.
struct Line {
  std::deque<SyncSubscription*> consumers;
  std::deque<HandoverPtr> waiting;
};

class SyncTransport : public Transport {
 public:
  SyncTransport(EventLoop& loop, ByteBudget& unsettled)
      : loop(loop), unsettled(unsettled) {}

  void Publish(Publication publication, Done done) override;
  std::unique_ptr<Subscription> Subscribe(SubscribeOptions options,
                                          Subscriber& subscriber) override;

  void Declare(v1::Topology, bool, Done done) override { done(NoTopology()); }
  void Unbind(v1::UnbindRequest, Done done) override { done(NoTopology()); }
  void DeleteExchange(std::string, bool, Done done) override {
    done(NoTopology());
  }
  void DeleteQueue(std::string, bool, DoneWith<uint64_t> done) override {
    done(NoTopology());
  }
  void PurgeQueue(std::string, DoneWith<uint64_t> done) override {
    done(NoTopology());
  }
  void GetQueue(std::string, DoneWith<QueueCounts> done) override {
    done(NoTopology());
  }
  void Maintain(const std::string&, v1::Topology) override {}
  const v1::Queue* FindQueue(absl::string_view) const override {
    return nullptr;
  }
  UserCheck CheckUser(absl::string_view) const override {
    return UserCheck::kAccepted;
  }
  void Describe(v1::TransportStatus& status) const override {
    status.set_state(v1::TRANSPORT_STATE_READY);
  }
  void Close(Task done) override { done(); }

  // Hands what waits for `type` to its consumers, in a later turn.
  void Serve(const std::string& type);

  EventLoop& loop;
  ByteBudget& unsettled;
  absl::flat_hash_map<std::string, Line> lines;
};

absl::Status NoConsumer(const Publication& publication) {
  if (!publication.mandatory) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("no consumer of ", Quoted(publication.exchange),
                   " on the sync transport"));
}

class SyncSubscription : public Subscription {
 public:
  SyncSubscription(SyncTransport& transport, SubscribeOptions options,
                   Subscriber& subscriber)
      : transport_(transport),
        options_(std::move(options)),
        subscriber_(subscriber),
        start_(transport.loop) {
    start_.After({}, [this] { Start(); });
  }

  ~SyncSubscription() override {
    Leave();
    for (const auto& [tag, handover] : std::exchange(unsettled_, {})) {
      handover->Finish(absl::AbortedError("the consumer went away"));
    }
  }

  void Settle(uint64_t tag, Settlement settlement,
              absl::string_view reason) override {
    auto entry = unsettled_.extract(tag);
    if (entry.empty()) return;
    transport_.Serve(type_);
    entry.mapped()->Finish(
        settlement == Settlement::kAck
            ? absl::OkStatus()
            : absl::AbortedError(reason.empty() ? "the consumer nacked it"
                                                : reason));
  }

  void Cancel() override { Leave(); }
  void Redeclare(Done done) override { done(NoTopology()); }
  void SetPrefetch(uint32_t prefetch) override {
    options_.prefetch = prefetch;
    transport_.Serve(type_);
  }
  bool reads_stream() const override { return false; }

  bool has_room() const { return unsettled_.size() < options_.prefetch; }

  void Deliver(const HandoverPtr& handover) {
    handover->delivered = true;
    Publication& publication = handover->publication;
    Inbound inbound = {.tag = ++last_tag_,
                       .routing_key = std::move(publication.routing_key),
                       .content = std::move(publication.content)};
    inbound.lease = transport_.unsettled.Take(inbound.content.size() +
                                              kInboundOverheadBytes);
    if (options_.no_ack) {
      handover->Finish(absl::OkStatus());
    } else {
      unsettled_[inbound.tag] = handover;
    }
    subscriber_.OnDelivery(std::move(inbound));
  }

 private:
  void Start() {
    type_ = subscriber_.Plan(0).queue;
    Line& line = transport_.lines[type_];
    if (!line.consumers.empty() &&
        (options_.exclusive || line.consumers.front()->options_.exclusive)) {
      return subscriber_.OnInterrupted(absl::FailedPreconditionError(
          absl::StrCat(Quoted(type_), " is in exclusive use")));
    }
    line.consumers.push_back(this);
    transport_.Serve(type_);
    subscriber_.OnLive(type_);
  }

  void Leave() {
    start_.Cancel();
    const auto line = transport_.lines.find(type_);
    if (line == transport_.lines.end()) return;
    std::erase(line->second.consumers, this);
    transport_.Serve(type_);
  }

  SyncTransport& transport_;
  SubscribeOptions options_;
  Subscriber& subscriber_;
  std::string type_;
  uint64_t last_tag_ = 0;
  absl::flat_hash_map<uint64_t, HandoverPtr> unsettled_;
  Timer start_;
};

void SyncTransport::Publish(Publication publication, Done done) {
  const auto line = lines.find(publication.exchange);
  if (line == lines.end()) return done(NoConsumer(publication));
  auto handover = std::make_shared<Handover>(loop);
  handover->deadline.At(publication.deadline, [handover] {
    handover->Finish(
        handover->delivered
            ? absl::DeadlineExceededError(
                  "the sync consumer has not settled the message in time")
            : absl::UnavailableError("not sent: the sync consumers are busy"));
  });
  handover->publication = std::move(publication);
  handover->done = std::move(done);
  line->second.waiting.push_back(std::move(handover));
  Serve(line->first);
}

std::unique_ptr<Subscription> SyncTransport::Subscribe(SubscribeOptions options,
                                                       Subscriber& subscriber) {
  return std::make_unique<SyncSubscription>(*this, std::move(options),
                                            subscriber);
}

void SyncTransport::Serve(const std::string& type) {
  loop.Post([this, type] {
    // Each callback may change `lines`.
    for (auto found = lines.find(type); found != lines.end();
         found = lines.find(type)) {
      auto& [consumers, waiting] = found->second;
      if (waiting.empty()) {
        if (consumers.empty()) lines.erase(found);
        return;
      }
      const HandoverPtr next = waiting.front();
      const auto free =
          std::ranges::find_if(consumers, &SyncSubscription::has_room);
      if (next->done != nullptr && !consumers.empty() &&
          free == consumers.end()) {
        return;
      }
      waiting.pop_front();
      if (next->done == nullptr) continue;
      if (consumers.empty()) {
        next->Finish(NoConsumer(next->publication));
        continue;
      }
      SyncSubscription* const consumer = *free;
      consumers.erase(free);
      consumers.push_back(consumer);
      consumer->Deliver(next);
    }
  });
}

}  // namespace

std::unique_ptr<Transport> NewSyncTransport(EventLoop& loop,
                                            ByteBudget& unsettled) {
  return std::make_unique<SyncTransport>(loop, unsettled);
}

}  // namespace sidehare
