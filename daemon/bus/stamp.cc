#include "daemon/bus/stamp.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"
#include "daemon/model/topology.h"
#include "daemon/wire/raw_properties.h"

namespace sidehare {
namespace {

constexpr int64_t kVersion = 1;
constexpr uint8_t kPersistent = 2;

template <typename Field>
struct Entry {
  const char* header;
  Field Stamp::* field;
};

constexpr char kReason[] = "sidehare-reason";
constexpr char kAttempt[] = "sidehare-attempt";
constexpr auto kNames = std::to_array<Entry<std::string>>({
    {"sidehare-exchange", &Stamp::exchange},
    {"sidehare-routing-key", &Stamp::routing_key},
    {"sidehare-target-exchange", &Stamp::target_exchange},
    {"sidehare-target-key", &Stamp::target_key},
    {"sidehare-transport", &Stamp::transport},
    {"sidehare-vhost", &Stamp::vhost},
    {"sidehare-queue", &Stamp::queue},
});
constexpr auto kTimes = std::to_array<Entry<int64_t>>({
    {"sidehare-due", &Stamp::due},
    {"sidehare-parked-at", &Stamp::parked_at},
    {"sidehare-unhandled-since", &Stamp::unhandled_since},
});
constexpr auto kFlags = std::to_array<Entry<bool>>({
    {"sidehare-allow-unroutable", &Stamp::allow_unroutable},
    {"sidehare-temporary", &Stamp::temporary},
});

constexpr char kExpiration[] = "sidehare-expiration";
constexpr char kUserId[] = "sidehare-user-id";
constexpr char kClaimedUserId[] = "sidehare-claimed-user-id";
constexpr char kPriority[] = "sidehare-priority";
// 0 stands for none.
constexpr char kDeliveryMode[] = "sidehare-delivery-mode";
// The size of the original properties, where they precede the body.
constexpr char kWrapped[] = "sidehare-wrapped";

constexpr std::array kRoutingHeaders = {"CC", "BCC"};
constexpr std::array kDeathHeaders = {"x-death",
                                      "x-first-death-exchange",
                                      "x-first-death-queue",
                                      "x-first-death-reason",
                                      "x-last-death-exchange",
                                      "x-last-death-queue",
                                      "x-last-death-reason"};
constexpr std::array kCountHeaders = {"x-delivery-count", "x-acquired-count"};

std::string Saved(absl::string_view header) {
  return absl::StrCat("sidehare-saved-", header);
}

void RemoveBrokerHistory(RawProperties& raw) {
  for (const char* header : kDeathHeaders) raw.Remove(header);
  for (const char* header : kCountHeaders) raw.Remove(header);
}

std::optional<std::string> TakeString(RawProperties& raw, const char* header,
                                      size_t max_bytes = kMaxNameBytes) {
  std::optional<std::string> value = raw.FindString(header);
  raw.Remove(header);
  if (value && value->size() > max_bytes) value->resize(max_bytes);
  return value;
}

std::optional<int64_t> TakeInt(RawProperties& raw, const char* header) {
  const std::optional<int64_t> value = raw.FindInt(header);
  raw.Remove(header);
  return value;
}

// Zeros and empty strings are left out.
void WriteStamp(const Stamp& stamp, RawProperties& raw) {
  raw.SetInt(kStampVersionHeader, kVersion);
  raw.SetInt(kAttempt, stamp.attempt);
  for (const auto& [header, field] : kNames) {
    if (!(stamp.*field).empty()) raw.SetString(header, stamp.*field);
  }
  for (const auto& [header, field] : kTimes) {
    if (stamp.*field != 0) raw.SetInt(header, stamp.*field);
  }
  for (const auto& [header, field] : kFlags) {
    if (stamp.*field) raw.SetInt(header, 1);
  }
}

// Anyone who may publish can write these headers, so every value is bounded.
Stamp TakeStamp(RawProperties& raw) {
  constexpr int64_t kEndOfYear9999 = 253402300799000;
  Stamp stamp;
  raw.Remove(kStampVersionHeader);
  stamp.attempt =
      std::clamp<int64_t>(TakeInt(raw, kAttempt).value_or(1), 0, INT32_MAX);
  stamp.reason = TakeString(raw, kReason, kMaxReasonBytes).value_or("");
  for (const auto& [header, field] : kNames) {
    stamp.*field = TakeString(raw, header).value_or("");
  }
  for (const auto& [header, field] : kTimes) {
    stamp.*field = std::clamp<int64_t>(TakeInt(raw, header).value_or(0), 0,
                                       kEndOfYear9999);
  }
  for (const auto& [header, field] : kFlags) {
    stamp.*field = TakeInt(raw, header).value_or(0) != 0;
  }
  return stamp;
}

void Save(std::optional<std::string>& property, const char* header,
          RawProperties& raw) {
  if (property) raw.SetString(header, *property);
  property.reset();
}

void Sign(const Stamp& stamp, RawProperties& raw) {
  if (stamp.signer && !stamp.signer->empty()) raw.user_id = stamp.signer;
}

void SaveUserId(const Stamp& stamp, RawProperties& raw) {
  if (!raw.user_id) return;
  Save(raw.user_id, kUserId, raw);
  Sign(stamp, raw);
}

void SaveForStorage(RawProperties& raw) {
  Save(raw.expiration, kExpiration, raw);
  if (raw.priority) raw.SetInt(kPriority, *raw.priority);
  raw.priority.reset();
  if (raw.delivery_mode != kPersistent) {
    raw.SetInt(kDeliveryMode, raw.delivery_mode.value_or(0));
  }
  raw.delivery_mode = kPersistent;
}

void Restore(RawProperties& raw) {
  if (auto value = TakeString(raw, kExpiration)) raw.expiration = value;
  if (auto value = TakeString(raw, kUserId)) raw.user_id = value;
  if (auto value = TakeInt(raw, kPriority)) raw.priority = *value;
  if (auto value = TakeInt(raw, kDeliveryMode)) {
    raw.delivery_mode = *value;
    if (*value == 0) raw.delivery_mode.reset();
  }
  for (const char* header : kRoutingHeaders) raw.Rename(Saved(header), header);
  // A newer record, from the application's own dead-lettering, wins.
  for (const char* header : kDeathHeaders) {
    if (raw.Find(header) == nullptr) raw.Rename(Saved(header), header);
    raw.Remove(Saved(header));
  }
}

// For properties that cannot be read, or leave no room for the stamp.
Content Wrap(const Content& original, const Stamp& stamp, bool has_user_id) {
  RawProperties raw;
  if (has_user_id) Sign(stamp, raw);
  raw.delivery_mode = kPersistent;
  WriteStamp(stamp, raw);
  raw.SetString(kReason, CutUtf8(stamp.reason, kMaxReasonBytes));
  raw.SetInt(kWrapped, static_cast<int64_t>(original.properties.size()));
  return {raw.Serialize(), original.properties + original.body};
}

// `edit` moves into headers what this kind of copy cannot carry.
template <typename Edit>
Content Copy(const Content& original, const Stamp& stamp, Edit edit) {
  absl::StatusOr<RawProperties> raw = RawProperties::Parse(original.properties);
  if (!raw.ok()) return Wrap(original, stamp, /*has_user_id=*/false);
  const bool has_user_id = raw->user_id.has_value();
  // Headers of the message's own that have our names must not pass for ours.
  TakeStamp(*raw);
  for (const char* header :
       {kExpiration, kUserId, kPriority, kDeliveryMode, kWrapped}) {
    raw->Remove(header);
  }
  for (const char* header : kDeathHeaders) raw->Rename(header, Saved(header));
  RemoveBrokerHistory(*raw);
  edit(*raw);
  WriteStamp(stamp, *raw);

  std::string properties = raw->Serialize();
  if (!stamp.reason.empty()) {
    constexpr size_t kReasonOverhead = sizeof kReason + 5;
    const size_t room =
        kMaxPropertiesBytes -
        std::min(kMaxPropertiesBytes, properties.size() + kReasonOverhead);
    raw->SetString(kReason,
                   CutUtf8(stamp.reason, std::min(room, kMaxReasonBytes)));
    properties = raw->Serialize();
  }
  if (properties.size() > kMaxPropertiesBytes) {
    return Wrap(original, stamp, has_user_id);
  }
  return {std::move(properties), original.body};
}

void SaveRoutingHeaders(RawProperties& raw) {
  for (const char* header : kRoutingHeaders) raw.Rename(header, Saved(header));
}

}  // namespace

Content StoredCopy(const Content& original, const Stamp& stamp) {
  return Copy(original, stamp, [&](RawProperties& raw) {
    SaveForStorage(raw);
    SaveUserId(stamp, raw);
    SaveRoutingHeaders(raw);
  });
}

Content ReleasedCopy(const Content& original, Stamp stamp, bool keep_user_id) {
  // A delayed publish is routed for the first time, and needs no trace of us.
  const bool first_routing = stamp.queue.empty();
  if (first_routing && keep_user_id &&
      original.properties.size() <= kMaxPropertiesBytes) {
    return original;
  }
  stamp.due = stamp.parked_at = 0;
  stamp.reason.clear();
  return Copy(original, stamp, [&](RawProperties& raw) {
    if (!keep_user_id) SaveUserId(stamp, raw);
    if (!first_routing) SaveRoutingHeaders(raw);
  });
}

absl::StatusOr<std::optional<Stamp>> RemoveStamp(Content& content) {
  if (!absl::StrContains(content.properties, kStampVersionHeader)) {
    return std::nullopt;
  }
  absl::StatusOr<RawProperties> raw = RawProperties::Parse(content.properties);
  if (!raw.ok() || raw->Find(kStampVersionHeader) == nullptr) {
    return std::nullopt;
  }
  if (raw->FindInt(kStampVersionHeader) != kVersion) {
    return absl::UnimplementedError("stored by a newer version of sidehare");
  }
  Stamp stamp = TakeStamp(*raw);
  if (const std::optional<int64_t> wrapped = TakeInt(*raw, kWrapped);
      wrapped && static_cast<uint64_t>(*wrapped) <= content.body.size()) {
    content.properties = content.body.substr(0, *wrapped);
    content.body.erase(0, *wrapped);
    stamp.signer = raw->user_id.value_or("");
    return stamp;
  }
  const bool stored = stamp.due != 0 || stamp.parked_at != 0;
  if (stored) RemoveBrokerHistory(*raw);
  if (raw->Find(kUserId) != nullptr || (stored && raw->user_id)) {
    stamp.signer = raw->user_id.value_or("");
  }
  Restore(*raw);
  content.properties = raw->Serialize();
  return stamp;
}

void DisownUserId(Content& content) {
  absl::StatusOr<RawProperties> raw = RawProperties::Parse(content.properties);
  if (!raw.ok() || !raw->user_id) return;
  Save(raw->user_id, kClaimedUserId, *raw);
  content.properties = raw->Serialize();
}

Content WithoutBrokerHistory(Content content) {
  if (auto raw = RawProperties::Parse(content.properties); raw.ok()) {
    RemoveBrokerHistory(*raw);
    content.properties = raw->Serialize();
  }
  return content;
}

}  // namespace sidehare
