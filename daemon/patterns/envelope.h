#ifndef SIDEHARE_DAEMON_PATTERNS_ENVELOPE_H_
#define SIDEHARE_DAEMON_PATTERNS_ENVELOPE_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "daemon/patterns/json.h"
#include "sidehare/v1/message.pb.h"
#include "sidehare/v1/patterns.pb.h"

// Between the API's Envelope and the message that Reactive Commons puts on the
// wire. docs/patterns.md has the formats.
namespace sidehare {

// "event", "notification", "command" or "query".
absl::string_view KindName(v1::PatternKind kind);

// The keys of the JSON envelope of one kind.
struct EnvelopeKeys {
  absl::string_view name;
  absl::string_view id;
  absl::string_view data;
};
EnvelopeKeys KeysOf(v1::PatternKind kind);

// A received body, whose envelope adds a level to the data's nesting.
absl::StatusOr<JsonView> ParseBody(absl::string_view body);

// `data` is valid JSON.
std::string EnvelopeBody(v1::PatternKind kind, absl::string_view name,
                         absl::string_view id, absl::string_view data);

// Moves the data and headers of `envelope` into the result, and leaves it with
// its final name and id. INVALID_ARGUMENT if a receiver could not read it.
absl::StatusOr<v1::Message> WriteEnvelope(v1::PatternKind kind,
                                          const std::string& app_name,
                                          v1::Envelope& envelope);

// Sets the `envelope` and `source` of `incoming`, moving the headers out of
// `message`, whose body is `bytes`. INVALID_ARGUMENT if it is unreadable.
// `routing_key` is UTF-8.
absl::Status ReadEnvelope(v1::PatternKind kind, absl::string_view routing_key,
                          v1::Message& message, absl::string_view bytes,
                          v1::Incoming& incoming);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_PATTERNS_ENVELOPE_H_
