#include "daemon/transport/amqp/stream_position.h"

#include "daemon/base/time.h"
#include "daemon/wire/raw_properties.h"

namespace sidehare::amqp {

std::optional<int64_t> StreamPosition::OffsetIn(absl::string_view properties) {
  const absl::StatusOr<RawProperties> raw = RawProperties::Parse(properties);
  return raw.ok() ? raw->FindInt(kStreamOffset) : std::nullopt;
}

void StreamPosition::OnLive() {
  if (!first_live_seconds_) first_live_seconds_ = UnixMillisNow() / 1000;
}

void StreamPosition::OnDelivered(uint64_t tag, int64_t offset) {
  unsettled_.emplace_hint(unsettled_.end(), tag, offset);
  next_ = offset + 1;
}

void StreamPosition::Rewind() {
  if (!unsettled_.empty()) next_ = unsettled_.begin()->second;
  unsettled_.clear();
}

void StreamPosition::OnDeleted() {
  if (!first_live_seconds_) return;
  unsettled_.clear();
  next_.reset();
  deleted_ = true;
}

void StreamPosition::Apply(Arguments& arguments) const {
  if (next_) return arguments[kStreamOffset].set_int_value(*next_);
  if (deleted_) return arguments[kStreamOffset].set_string_value("first");
  if (!first_live_seconds_) return;
  // With no offset seen yet, starting at the end again would skip what came
  // during the outage. A time is exact only to the second, but skips nothing.
  const auto start = arguments.find(kStreamOffset);
  if (start == arguments.end() || start->second.string_value() == "next" ||
      start->second.string_value() == "last") {
    arguments[kStreamOffset].mutable_timestamp_value()->set_seconds(
        *first_live_seconds_);
  }
}

}  // namespace sidehare::amqp
