#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/ids.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/model/topology.h"
#include "daemon/patterns/envelope.h"
#include "daemon/patterns/headers.h"

namespace sidehare {
namespace {

template <typename... Pieces>
absl::Status Invalid(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

bool IsBlank(absl::string_view text) {
  return absl::StripAsciiWhitespace(text).empty();
}

absl::StatusOr<JsonView> ParseData(absl::string_view data,
                                   int max_depth = kMaxJsonDepth) {
  absl::StatusOr<JsonView> view = JsonView::Parse(data, max_depth);
  if (!view.ok()) return Invalid("`data` ", view.status().message());
  return view;
}

absl::Status CheckName(const std::string& name) {
  if (IsBlank(name)) return Invalid("`name` is empty; give one");
  // Every name may become a routing key, if only of a discard event.
  return ValidateName("`name`", name);
}

// Java cannot read a CloudEvent with any other extension.
absl::Status CheckAttribute(const JsonView::Member& member) {
  const absl::string_view key = member.key.substr(1, member.key.size() - 2);
  if (key == "data" || key == "data_base64") return absl::OkStatus();
  const bool well_named = !key.empty() && std::ranges::all_of(key, [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c);
  });
  const absl::string_view value = member.value;
  int32_t number = 0;
  if (well_named && (value[0] == '"' || value == "true" || value == "false" ||
                     value == "null" || absl::SimpleAtoi(value, &number))) {
    return absl::OkStatus();
  }
  return Invalid("the CloudEvent's attribute ", Quoted(CutUtf8(key, 64)),
                 well_named
                     ? " must be a string, a boolean or a 32-bit integer"
                     : " must be named with lower-case letters and digits");
}

// The event's own value wins, so the request may only repeat it.
absl::Status Adopt(const JsonView& event, absl::string_view attribute,
                   absl::string_view field, std::string& given) {
  std::string own = event.FindString(attribute).value_or("");
  if (!given.empty() && given != own) {
    return Invalid("`", field, "` differs from the CloudEvent's \"", attribute,
                   "\"; leave it empty");
  }
  given = std::move(own);
  return absl::OkStatus();
}

absl::Status WriteCloudEvent(v1::Envelope& envelope, v1::Message& message) {
  ASSIGN_OR_RETURN(const JsonView event,
                   ParseData(envelope.data(), kMaxJsonDepth + 1));
  for (const char* required : {"specversion", "id", "source", "type"}) {
    if (IsBlank(event.FindString(required).value_or(""))) {
      return Invalid("the CloudEvent in `data` needs the string \"", required,
                     "\"");
    }
  }
  if (event.FindString("specversion") != "1.0") {
    return Invalid(R"(the CloudEvent's "specversion" must be "1.0")");
  }
  if (event.Has("data") && event.Has("data_base64")) {
    return Invalid(R"(the CloudEvent has "data" and "data_base64"; keep one)");
  }
  for (const JsonView::Member& member : event.members()) {
    RETURN_IF_ERROR(CheckAttribute(member));
  }
  RETURN_IF_ERROR(Adopt(event, "type", "name", *envelope.mutable_name()));
  RETURN_IF_ERROR(Adopt(event, "id", "id", *envelope.mutable_id()));
  RETURN_IF_ERROR(CheckName(envelope.name()));
  SetJsonBody(message, std::string(event.text()), kCloudEventContentType);
  return absl::OkStatus();
}

// Nothing but its body can name a command.
absl::Status CheckRawCommand(const std::string& name, v1::Message& message) {
  v1::Incoming read;
  RETURN_IF_ERROR(ReadEnvelope(v1::PATTERN_KIND_COMMAND, "", message,
                               message.body(), read));
  if (name.empty() || name == read.envelope().name()) return absl::OkStatus();
  return Invalid(
      "a raw command is named by the \"type\" or \"name\" in its body; leave "
      "`name` empty");
}

absl::Status WriteRaw(v1::PatternKind kind, v1::Envelope& envelope,
                      v1::Message& message) {
  message.set_body(std::move(*envelope.mutable_data()));
  message.set_content_type(envelope.content_type());
  return kind == v1::PATTERN_KIND_COMMAND
             ? CheckRawCommand(envelope.name(), message)
             : CheckName(envelope.name());
}

absl::Status WriteJson(v1::PatternKind kind, const v1::Envelope& envelope,
                       v1::Message& message) {
  RETURN_IF_ERROR(CheckName(envelope.name()));
  absl::string_view data = "null";
  if (!envelope.data().empty()) {
    ASSIGN_OR_RETURN(const JsonView view, ParseData(envelope.data()));
    data = view.text();
  }
  SetJsonBody(message,
              EnvelopeBody(kind, envelope.name(), envelope.id(), data));
  return absl::OkStatus();
}

absl::Status WriteBody(v1::PatternKind kind, v1::Envelope& envelope,
                       v1::Message& message) {
  const bool raw = envelope.format() == v1::ENVELOPE_FORMAT_RAW;
  if (!raw && !envelope.content_type().empty()) {
    return Invalid("`content_type` is only for ENVELOPE_FORMAT_RAW");
  }
  if (envelope.format() == v1::ENVELOPE_FORMAT_CLOUD_EVENT) {
    return WriteCloudEvent(envelope, message);
  }
  if (!raw && envelope.format() != v1::ENVELOPE_FORMAT_UNSPECIFIED) {
    return Invalid("`format` is unknown to this daemon; upgrade it");
  }
  if (envelope.id().empty()) envelope.set_id(NewUuid());
  if (IsBlank(envelope.id())) {
    return Invalid("`id` is blank; leave it empty to have one generated");
  }
  // These bodies have no place for an id.
  if (raw || kind == v1::PATTERN_KIND_QUERY) {
    message.set_message_id(envelope.id());
  }
  return raw ? WriteRaw(kind, envelope, message)
             : WriteJson(kind, envelope, message);
}

absl::Status TakeHeaders(v1::Envelope& envelope, v1::Message& message) {
  for (const auto& [name, value] : envelope.headers()) {
    if (IsProtocolHeader(name)) {
      return Invalid("the header ", Quoted(name),
                     " belongs to the protocol; remove it");
    }
  }
  message.mutable_headers()->swap(*envelope.mutable_headers());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Message> WriteEnvelope(v1::PatternKind kind,
                                          const std::string& app_name,
                                          v1::Envelope& envelope) {
  v1::Message message;
  absl::Status status = WriteBody(kind, envelope, message);
  if (status.ok()) status = TakeHeaders(envelope, message);
  if (!status.ok()) {
    return Invalid(KindName(kind), " ", Quoted(CutUtf8(envelope.name(), 255)),
                   ": ", status.message());
  }
  if (kind == v1::PATTERN_KIND_QUERY) {
    SetTextHeader(message, kQueryNameHeader, envelope.name());
  }
  StampSender(message, app_name);
  return message;
}

}  // namespace sidehare
