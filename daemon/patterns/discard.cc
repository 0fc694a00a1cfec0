#include "daemon/patterns/discard.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"
#include "daemon/model/topology.h"
#include "daemon/patterns/envelope.h"
#include "daemon/patterns/headers.h"

namespace sidehare {
namespace {

constexpr absl::string_view kSuffix = ".dlq";

std::optional<std::string> FindNonBlank(const JsonView& body,
                                        absl::string_view key) {
  std::optional<std::string> text = body.FindString(key);
  if (text && absl::StripAsciiWhitespace(*text).empty()) return std::nullopt;
  return text;
}

DiscardEvent InEnvelope(absl::string_view name, absl::string_view id,
                        absl::string_view data) {
  DiscardEvent event{.name = absl::StrCat(name, kSuffix)};
  SetJsonBody(event.message,
              EnvelopeBody(v1::PATTERN_KIND_EVENT, event.name, id, data));
  return event;
}

std::optional<DiscardEvent> OfCloudEvent(const JsonView& body) {
  const std::optional<std::string> type = FindNonBlank(body, "type");
  if (!type) return std::nullopt;
  DiscardEvent event{.name = absl::StrCat(*type, kSuffix)};
  const absl::string_view written = body.Find("type").value_or("");
  std::string renamed(body.text());
  renamed.replace(written.data() - body.text().data(), written.size(),
                  Quoted(event.name));
  SetJsonBody(event.message, std::move(renamed), kCloudEventContentType);
  return event;
}

std::optional<DiscardEvent> OfEnvelope(const JsonView& body) {
  for (const v1::PatternKind kind :
       {v1::PATTERN_KIND_COMMAND, v1::PATTERN_KIND_EVENT,
        v1::PATTERN_KIND_QUERY}) {
    const EnvelopeKeys keys = KeysOf(kind);
    const std::optional<std::string> name = FindNonBlank(body, keys.name);
    const std::optional<absl::string_view> data = body.Find(keys.data);
    if (!name || !data) continue;
    const std::optional<std::string> id = kind == v1::PATTERN_KIND_QUERY
                                              ? *name + "query"
                                              : FindNonBlank(body, keys.id);
    if (id) return InEnvelope(*name, *id, *data);
  }
  return std::nullopt;
}

}  // namespace

std::optional<DiscardEvent> MakeDiscardEvent(const std::string& app_name,
                                             absl::string_view routing_key,
                                             const v1::Message& original) {
  if (absl::EndsWith(routing_key, kSuffix)) return std::nullopt;
  std::optional<DiscardEvent> event;
  if (const absl::StatusOr<JsonView> body = ParseBody(original.body());
      body.ok()) {
    event = IsCloudEvent(original) ? OfCloudEvent(*body) : OfEnvelope(*body);
  }
  if (!event) {
    event = InEnvelope("corruptData", "corruptData", Quoted(original.body()));
  }
  if (absl::EndsWith(event->name, absl::StrCat(kSuffix, kSuffix)) ||
      !ValidateName("name", event->name).ok()) {
    return std::nullopt;
  }
  StampSender(event->message, app_name);
  return event;
}

}  // namespace sidehare
