#include "daemon/transport/amqp/confirm_ledger.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "daemon/wire/raw_properties.h"

namespace sidehare::amqp {
namespace {

// A return has lost its BCC header, and a broker may reorder the others.
std::optional<std::string> Comparable(absl::string_view properties) {
  absl::StatusOr<RawProperties> raw = RawProperties::Parse(properties);
  if (!raw.ok()) return std::nullopt;
  raw->Remove("BCC");
  std::ranges::sort(raw->headers, {}, &RawProperties::Header::name);
  return raw->Serialize();
}

}  // namespace

void ConfirmLedger::Add(std::unique_ptr<PendingPublish> publish) {
  publishes_.push_back(std::move(publish));
  ++open_;
}

PendingPublishes ConfirmLedger::Take(uint64_t sequence, bool multiple) {
  PendingPublishes taken;
  if (sequence < first_) return taken;
  const uint64_t end = std::min(sequence - first_ + 1, publishes_.size());
  for (uint64_t i = multiple ? 0 : sequence - first_; i < end; ++i) {
    if (publishes_[i] != nullptr) taken.push_back(std::move(publishes_[i]));
  }
  open_ -= taken.size();
  while (!publishes_.empty() && publishes_.front() == nullptr) {
    publishes_.pop_front();
    ++first_;
  }
  return taken;
}

PendingPublishes ConfirmLedger::TakeAll() {
  PendingPublishes taken = Take(first_ + publishes_.size(), /*multiple=*/true);
  *this = {};
  return taken;
}

void ConfirmLedger::MarkReturned(const Inbound& returned) {
  const auto mark_first = [&](auto same_properties) {
    for (uint64_t sequence = std::max(first_, last_returned_ + 1);
         sequence - first_ < publishes_.size(); ++sequence) {
      PendingPublish* const publish = publishes_[sequence - first_].get();
      if (publish == nullptr) continue;
      const Publication& sent = publish->publication;
      if (sent.mandatory && sent.routing_key == returned.routing_key &&
          sent.content.body == returned.content.body &&
          same_properties(sent.content.properties)) {
        publish->returned = true;
        last_returned_ = sequence;
        return true;
      }
    }
    return false;
  };
  const std::string& properties = returned.content.properties;
  const std::optional<std::string> comparable = Comparable(properties);
  if (mark_first([&](const std::string& sent) {
        return sent == properties || Comparable(sent) == comparable;
      })) {
    return;
  }
  // A broker's plugin has changed the properties. A return that matched nothing
  // would pass for a success.
  const auto id_in = [](absl::string_view bytes) {
    absl::StatusOr<RawProperties> raw = RawProperties::Parse(bytes);
    return raw.ok() ? raw->message_id : std::nullopt;
  };
  mark_first([&, id = id_in(properties)](const std::string& sent) {
    return id_in(sent) == id;
  });
}

}  // namespace sidehare::amqp
