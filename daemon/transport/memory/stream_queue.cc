#include <algorithm>
#include <deque>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"
#include "daemon/transport/memory/queue.h"

namespace sidehare::memory {
namespace {

// A log that each consumer reads at its own pace. Messages leave it only by age
// or size.
class StreamQueue final : public Queue {
 public:
  using Queue::Queue;

  uint64_t size() const override { return log_.size(); }
  bool HasRoomFor(const Message& /*message*/) const override { return true; }

  bool Push(std::shared_ptr<const Message> message,
            ByteBudget::Lease stored) override {
    bytes_ += message->content.size();
    log_.push_back({std::move(message), UnixMillisNow(), ExpiryOf(std::nullopt),
                    std::move(stored)});
    Dispatch();
    return true;
  }

  absl::StatusOr<uint64_t> Purge() override {
    return absl::InvalidArgumentError(absl::StrCat(
        "stream ", Quoted(name()), " cannot be purged; delete it instead"));
  }

  // The log still has it.
  void Requeue(Entry /*entry*/, bool /*was_delivered*/) override {}
  void Discard(Entry /*entry*/) override {}

 private:
  struct Record {
    std::shared_ptr<const Message> message;
    int64_t unix_millis;
    TimePoint expiry;
    ByteBudget::Lease stored;
  };

  uint64_t end_offset() const { return first_offset_ + log_.size(); }

  absl::Status Prepare(const SubscribeOptions& options,
                       Seat& seat) const override {
    const std::string subject = "consumer of stream " + Quoted(name());
    if (options.no_ack) {
      return absl::InvalidArgumentError(subject +
                                        ": it must ack what it reads");
    }
    seat.offset = end_offset();
    for (const auto& [argument, value] : options.arguments) {
      const std::optional<uint64_t> offset = FindOffset(value);
      if (argument != "x-stream-offset" || !offset) {
        return UnsupportedArgument(subject, argument);
      }
      seat.offset = *offset;
    }
    return absl::OkStatus();
  }

  std::optional<uint64_t> FindOffset(const v1::Value& wanted) const {
    if (const std::optional<int64_t> number = AsInteger(wanted)) {
      if (*number < 0) return std::nullopt;
      return std::min<uint64_t>(*number, end_offset());
    }
    if (wanted.has_timestamp_value()) {
      return FirstSince(wanted.timestamp_value().seconds() * 1000);
    }
    const std::string& word = wanted.string_value();
    if (word == "first") return first_offset_;
    if (word == "last") return end_offset() - (log_.empty() ? 0 : 1);
    if (word == "next") return end_offset();
    const std::optional<Duration> age = ParseAge(word);
    if (!age) return std::nullopt;
    return FirstSince(UnixMillisNow() - CeilMillis(*age));
  }

  uint64_t FirstSince(int64_t unix_millis) const {
    return first_offset_ + (std::ranges::lower_bound(log_, unix_millis, {},
                                                     &Record::unix_millis) -
                            log_.begin());
  }

  void Dispatch() override {
    for (Seat& seat : consumers()) {
      seat.offset = std::max(seat.offset, first_offset_);
      for (; seat.offset < end_offset(); ++seat.offset) {
        const Record& record = log_[seat.offset - first_offset_];
        if (!seat.consumer->HasRoomFor(*record.message)) break;
        seat.consumer->Take({record.message, seat.offset});
      }
    }
    const TimePoint now = Now();
    while (!log_.empty() &&
           (bytes_ > rules().max_bytes || log_.front().expiry <= now)) {
      bytes_ -= log_.front().message->content.size();
      log_.pop_front();
      ++first_offset_;
    }
    if (!log_.empty()) DispatchBy(log_.front().expiry);
  }

  std::deque<Record> log_;
  uint64_t first_offset_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace

std::unique_ptr<Queue> NewStreamQueue(EventLoop& loop, QueueHost& host,
                                      std::string name, QueueRules rules) {
  return std::make_unique<StreamQueue>(loop, host, std::move(name),
                                       std::move(rules));
}

}  // namespace sidehare::memory
