#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "daemon/model/content_type.h"
#include "daemon/patterns/envelope.h"
#include "daemon/patterns/headers.h"

namespace sidehare {
namespace {

// Java reads a numeric id as its digits.
std::optional<std::string> FindId(const JsonView& body, absl::string_view key) {
  const std::optional<absl::string_view> value = body.Find(key);
  if (value && (absl::ascii_isdigit(value->front()) || value->front() == '-')) {
    return std::string(*value);
  }
  return body.FindString(key);
}

// Tells an envelope from raw JSON that happens to have a key such as "name".
bool IsEnvelope(v1::PatternKind kind, absl::string_view routing_key,
                const JsonView& body) {
  const EnvelopeKeys keys = KeysOf(kind);
  switch (kind) {
    case v1::PATTERN_KIND_COMMAND:
      return body.Has(keys.id) ||
             (!body.FindString("type") && body.FindString(keys.name));
    case v1::PATTERN_KIND_QUERY:
      return body.Has(keys.name) || body.Has(keys.data);
    default:
      return (body.Has(keys.id) &&
              (body.Has(keys.name) || body.Has(keys.data))) ||
             body.FindString(keys.name) == routing_key;
  }
}

// `body` has no members if it is not JSON.
std::optional<std::string> FindName(v1::PatternKind kind,
                                    absl::string_view routing_key,
                                    const v1::Message& message,
                                    const JsonView& body,
                                    v1::EnvelopeFormat format) {
  if (kind == v1::PATTERN_KIND_EVENT || kind == v1::PATTERN_KIND_NOTIFICATION) {
    return std::string(routing_key);
  }
  if (const std::string* name = FindTextHeader(message, kQueryNameHeader);
      name != nullptr && kind == v1::PATTERN_KIND_QUERY) {
    return *name;
  }
  if (format == v1::ENVELOPE_FORMAT_UNSPECIFIED) {
    return body.FindString(KeysOf(kind).name);
  }
  std::optional<std::string> type = body.FindString("type");
  // Java's handler of raw commands has the empty name.
  if (!type && format == v1::ENVELOPE_FORMAT_RAW &&
      kind == v1::PATTERN_KIND_COMMAND) {
    return "";
  }
  return type;
}

void TakeSourceAndHeaders(v1::PatternKind kind, v1::Message& message,
                          v1::Incoming& incoming) {
  const std::string* source = FindTextHeader(message, kSourceHeader);
  incoming.set_source(source != nullptr ? *source : message.app_id());
  auto& headers = *incoming.mutable_envelope()->mutable_headers();
  const std::optional<int64_t> timeout = kind == v1::PATTERN_KIND_QUERY
                                             ? QueryTimeoutMillis(message)
                                             : std::nullopt;
  for (auto& [name, value] : *message.mutable_headers()) {
    if (!IsProtocolHeader(name) && name != kTimeoutHeader) {
      headers[name] = std::move(value);
    }
  }
  if (timeout) headers[kTimeoutHeader].set_int_value(*timeout);
}

}  // namespace

absl::Status ReadEnvelope(v1::PatternKind kind, absl::string_view routing_key,
                          v1::Message& message, absl::string_view bytes,
                          v1::Incoming& incoming) {
  absl::StatusOr<JsonView> parsed = ParseBody(bytes);
  if (!parsed.ok()) {
    if (kind == v1::PATTERN_KIND_COMMAND ||
        ClaimsJson(message.content_type())) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the ", KindName(kind), "'s body ", parsed.status().message()));
    }
    parsed = JsonView();
  }
  const JsonView& body = *parsed;

  v1::Envelope& envelope = *incoming.mutable_envelope();
  if (IsCloudEvent(message)) {
    envelope.set_format(v1::ENVELOPE_FORMAT_CLOUD_EVENT);
  } else if (!IsEnvelope(kind, routing_key, body)) {
    envelope.set_format(v1::ENVELOPE_FORMAT_RAW);
  }
  std::optional<std::string> name =
      FindName(kind, routing_key, message, body, envelope.format());
  if (!name) {
    return absl::InvalidArgumentError(
        absl::StrCat("the ", KindName(kind), " has no name: its body needs \"",
                     KeysOf(kind).name, "\" or \"type\" as a string"));
  }
  envelope.set_name(*std::move(name));

  std::optional<std::string> id;
  if (envelope.format() == v1::ENVELOPE_FORMAT_UNSPECIFIED) {
    const EnvelopeKeys keys = KeysOf(kind);
    id = FindId(body, keys.id);
    envelope.set_data(std::string(body.Find(keys.data).value_or("null")));
  } else {
    if (envelope.format() == v1::ENVELOPE_FORMAT_RAW) {
      envelope.set_content_type(message.content_type());
    } else {
      id = FindId(body, "id");
    }
    envelope.set_data(std::string(bytes));
  }
  envelope.set_id(id ? *std::move(id) : message.message_id());
  TakeSourceAndHeaders(kind, message, incoming);
  return absl::OkStatus();
}

}  // namespace sidehare
