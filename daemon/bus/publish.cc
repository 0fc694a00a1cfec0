#include "daemon/bus/publish.h"

#include <algorithm>
#include <utility>

#include "daemon/base/text.h"
#include "daemon/bus/publish_batch.h"

namespace sidehare {
namespace {

// Enough to keep a broker busy. More would only wait here, and on a slow queue
// would run into `publish_timeout` when it should slow the sender.
constexpr size_t kStreamWindowBytes = size_t{4} << 20;
// But a broker syncs large messages to disk in groups too, so they get more for
// as long as it is quick to confirm.
constexpr size_t kWideWindowBytes = size_t{32} << 20;
constexpr size_t kWideWindowMessages = 256;
constexpr Duration kQuickConfirm = std::chrono::milliseconds(250);
// So that the largest messages overlap too.
constexpr size_t kLeastBatchesInFlight = 2;

// Past this many failures, reasons are left out so that a full batch's stay
// within what a gRPC client takes by default.
constexpr int kMaxReasons = 2000;
constexpr size_t kMaxFailureTextBytes = 1024;

void RunAlone(Bus& bus, PublishRequests requests, const Caller& caller,
              absl::AnyInvocable<void(Batch&)> done) {
  auto batch = std::make_shared<Batch>(bus, std::move(requests), caller);
  batch->Filter([batch, done = std::move(done)]() mutable {
    batch->Send(Batch::WhenFull::kRefuse,
                [batch, done = std::move(done)]() mutable { done(*batch); });
  });
}

}  // namespace

void AddFailure(int index, const absl::Status& status,
                PublishFailures& failures) {
  v1::PublishFailure& failure = *failures.Add();
  failure.set_index(index);
  failure.set_code(status.raw_code());
  failure.set_reason(
      failures.size() <= kMaxReasons
          ? ToUtf8(CutUtf8(status.message(), kMaxFailureTextBytes))
          : "(omitted)");
}

void Publish(Bus& bus, v1::PublishRequest request, const Caller& caller,
             DoneWith<std::string> done) {
  PublishRequests requests;
  requests.Add(std::move(request));
  RunAlone(
      bus, std::move(requests), caller,
      [done = std::move(done)](Batch& batch) mutable {
        const PublishFailures failures = batch.TakeFailures();
        if (failures.empty()) return done(batch.first_message_id());
        done(absl::Status(static_cast<absl::StatusCode>(failures[0].code()),
                          failures[0].reason()));
      });
}

void PublishBatch(Bus& bus, PublishRequests requests, const Caller& caller,
                  absl::AnyInvocable<void(PublishFailures)> done) {
  RunAlone(bus, std::move(requests), caller,
           [done = std::move(done)](Batch& batch) mutable {
             done(batch.TakeFailures());
           });
}

class PublishSequence::State : public std::enable_shared_from_this<State> {
 public:
  State(Bus& bus, Caller caller,
        absl::AnyInvocable<void(PublishFailures)> answer)
      : bus_(bus),
        caller_(Uncharged(std::move(caller))),
        answer_(std::move(answer)) {}

  void Submit(PublishRequests requests) {
    Entry& entry = entries_.emplace_back(bus_, std::move(requests), caller_);
    bytes_ += entry.batch.bytes();
    messages_ += entry.batch.size();
    entry.batch.Filter([self = shared_from_this(), &entry] {
      entry.filtered = true;
      self->Advance();
    });
  }

  bool WantsMore() const {
    if (entries_.empty()) return true;
    const bool wide = confirms_quickly_ && messages_ < kWideWindowMessages;
    return (bytes_ < (wide ? kWideWindowBytes : kStreamWindowBytes) ||
            entries_.size() < kLeastBatchesInFlight) &&
           entries_.back().batch.LeftRoom();
  }

  bool idle() const { return entries_.empty(); }
  void Abandon() {
    abandoned_ = true;
    bus_.abandoned_bytes() += bytes_;
  }

 private:
  struct Entry {
    Entry(Bus& bus, PublishRequests requests, const Caller& caller)
        : batch(bus, std::move(requests), caller) {}

    Batch batch;
    bool filtered = false;
    bool finished = false;
  };

  void Advance() {
    // A batch can finish inside Send, and an answer can submit the next one.
    if (std::exchange(advancing_, true)) return;
    while (SendNext() || AnswerNext()) {
    }
    advancing_ = false;
  }

  bool SendNext() {
    if (sent_ == entries_.size() || !entries_[sent_].filtered) return false;
    Entry& entry = entries_[sent_++];
    // Not reading slows a stream, but not a sender that opens new ones.
    const bool piling_up =
        bus_.abandoned_bytes() > bus_.config().server.max_buffered / 2;
    entry.batch.Send(
        piling_up ? Batch::WhenFull::kRefuse : Batch::WhenFull::kAccept,
        [self = shared_from_this(), &entry] {
          entry.finished = true;
          self->Advance();
        });
    return true;
  }

  bool AnswerNext() {
    if (entries_.empty() || !entries_.front().finished) return false;
    Batch& batch = entries_.front().batch;
    PublishFailures failures = batch.TakeFailures();
    bytes_ -= batch.bytes();
    if (abandoned_) bus_.abandoned_bytes() -= batch.bytes();
    messages_ -= batch.size();
    confirms_quickly_ =
        failures.empty() && Now() - batch.start() < kQuickConfirm;
    entries_.pop_front();
    --sent_;
    if (!abandoned_) answer_(std::move(failures));
    return true;
  }

  Bus& bus_;
  const Caller caller_;
  absl::AnyInvocable<void(PublishFailures)> answer_;
  std::deque<Entry> entries_;
  // How many of `entries_` have gone to their transports.
  size_t sent_ = 0;
  size_t bytes_ = 0;
  size_t messages_ = 0;
  bool confirms_quickly_ = false;
  bool advancing_ = false;
  bool abandoned_ = false;
};

PublishSequence::PublishSequence(
    Bus& bus, Caller caller, absl::AnyInvocable<void(PublishFailures)> answer)
    : state_(
          std::make_shared<State>(bus, std::move(caller), std::move(answer))) {}

PublishSequence::~PublishSequence() { state_->Abandon(); }

void PublishSequence::Submit(PublishRequests requests) {
  state_->Submit(std::move(requests));
}

bool PublishSequence::WantsMore() const { return state_->WantsMore(); }

bool PublishSequence::idle() const { return state_->idle(); }

}  // namespace sidehare
