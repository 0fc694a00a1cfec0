// The input is a message's body, and is also sent as an envelope's data.

#include "daemon/patterns/envelope.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>

#include "absl/strings/match.h"
#include "daemon/patterns/headers.h"
#include "tests/fuzz/fuzz.h"

namespace sidehare {
namespace {

using nlohmann::json;

// RFC 8259 allows half a surrogate pair and 1e999, and nlohmann does not.
bool IsBeyondNlohmann(absl::string_view text) {
  try {
    return json::parse(text).is_discarded();
  } catch (const json::exception& error) {
    return absl::StrContains(error.what(), "invalid string: surrogate") ||
           absl::StrContains(error.what(), "number overflow");
  }
}

// Our reader against nlohmann's.
void CheckJsonView(absl::string_view text) {
  const absl::StatusOr<JsonView> view = JsonView::Parse(text);
  // To nlohmann a NUL is the end of the text.
  if (absl::StrContains(text, '\0')) {
    REQUIRE(!view.ok());
    return;
  }
  if (!json::accept(text)) {
    REQUIRE(!view.ok() || IsBeyondNlohmann(text));
    return;
  }
  if (!view.ok()) {
    REQUIRE(std::ranges::count(text, '[') + std::ranges::count(text, '{') >
            kMaxJsonDepth);
    return;
  }
  const json whole = json::parse(text);
  REQUIRE(view->members().empty() == (!whole.is_object() || whole.empty()));
  if (!whole.is_object()) return;
  for (const auto& [key, value] : whole.items()) {
    REQUIRE(json::parse(view->Find(key).value()) == value);
    REQUIRE(value.is_string()
                ? view->FindString(key) == value.get<std::string>()
                : !view->FindString(key));
  }
}

void CheckReceived(v1::PatternKind kind, const char* content_type,
                   absl::string_view body) {
  v1::Message message;
  message.set_content_type(content_type);
  v1::Incoming incoming;
  const absl::Status status =
      ReadEnvelope(kind, "a.b", message, body, incoming);
  REQUIRE(status.ok() ? ClientCanParse(incoming) : IsOneLine(status.message()));
}

void CheckSentIsReceived(v1::PatternKind kind, v1::EnvelopeFormat format,
                         absl::string_view data) {
  v1::Envelope sent;
  sent.set_format(format);
  sent.set_data(std::string(data));
  if (format != v1::ENVELOPE_FORMAT_CLOUD_EVENT) {
    sent.set_name(ToUtf8(data.substr(0, 8)));
    sent.set_id(ToUtf8(data.substr(data.size() / 2, 8)));
  }
  absl::StatusOr<v1::Message> message = WriteEnvelope(kind, "shop", sent);
  if (!message.ok()) {
    REQUIRE(IsOneLine(message.status().message()));
    return;
  }
  v1::Incoming got;
  REQUIRE(ReadEnvelope(kind, sent.name(), *message, message->body(), got).ok());
  REQUIRE(got.source() == "shop" && got.envelope().name() == sent.name());
  // Raw bytes that look like an envelope are read as one.
  if (format == v1::ENVELOPE_FORMAT_RAW) return;
  REQUIRE(got.envelope().format() == format &&
          got.envelope().id() == sent.id());
  REQUIRE(got.envelope().data() ==
          (data.empty() ? "null" : ParseBody(data).value().text()));
}

void Fuzz(absl::string_view input) {
  CheckJsonView(input);
  for (const v1::PatternKind kind :
       {v1::PATTERN_KIND_EVENT, v1::PATTERN_KIND_COMMAND,
        v1::PATTERN_KIND_QUERY}) {
    for (const char* type : {"", kCloudEventContentType}) {
      CheckReceived(kind, type, input);
    }
    for (const v1::EnvelopeFormat format :
         {v1::ENVELOPE_FORMAT_UNSPECIFIED, v1::ENVELOPE_FORMAT_CLOUD_EVENT,
          v1::ENVELOPE_FORMAT_RAW}) {
      CheckSentIsReceived(kind, format, input);
    }
  }
}

}  // namespace
}  // namespace sidehare

FUZZ_TARGET(sidehare::Fuzz)
