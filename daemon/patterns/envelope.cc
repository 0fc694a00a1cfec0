#include "daemon/patterns/envelope.h"

#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"

namespace sidehare {

absl::string_view KindName(v1::PatternKind kind) {
  switch (kind) {
    case v1::PATTERN_KIND_EVENT:
      return "event";
    case v1::PATTERN_KIND_NOTIFICATION:
      return "notification";
    case v1::PATTERN_KIND_COMMAND:
      return "command";
    default:
      return "query";
  }
}

EnvelopeKeys KeysOf(v1::PatternKind kind) {
  switch (kind) {
    case v1::PATTERN_KIND_COMMAND:
      return {"name", "commandId", "data"};
    case v1::PATTERN_KIND_QUERY:
      // Only the JavaScript library has this id.
      return {"resource", "queryId", "queryData"};
    default:
      return {"name", "eventId", "data"};
  }
}

absl::StatusOr<JsonView> ParseBody(absl::string_view body) {
  return JsonView::Parse(body, kMaxJsonDepth + 1);
}

std::string EnvelopeBody(v1::PatternKind kind, absl::string_view name,
                         absl::string_view id, absl::string_view data) {
  const EnvelopeKeys keys = KeysOf(kind);
  const std::string id_member =
      kind == v1::PATTERN_KIND_QUERY
          ? ""
          : absl::StrCat(",\"", keys.id, "\":", Quoted(id));
  return absl::StrCat("{\"", keys.name, "\":", Quoted(name), id_member, ",\"",
                      keys.data, "\":", data, "}");
}

}  // namespace sidehare
