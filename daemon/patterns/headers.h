#ifndef SIDEHARE_DAEMON_PATTERNS_HEADERS_H_
#define SIDEHARE_DAEMON_PATTERNS_HEADERS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "sidehare/v1/message.pb.h"

// The properties and headers that Reactive Commons gives a meaning.
namespace sidehare {

inline constexpr char kJsonContentType[] = "application/json";
inline constexpr char kCloudEventContentType[] = "application/cloudevents+json";

inline constexpr char kSourceHeader[] = "sourceApplication";
inline constexpr char kReplyIdHeader[] = "x-reply_id";
inline constexpr char kCorrelationHeader[] = "x-correlation-id";
inline constexpr char kQueryNameHeader[] = "x-serveQuery-id";
inline constexpr char kTimeoutHeader[] = "x-reply-timeout-millis";
inline constexpr char kEmptyReplyHeader[] = "x-empty-completion";
inline constexpr char kErrorReplyHeader[] = "x-reply-error";

// Whether the header belongs to the protocol or to the broker's dead-lettering.
// Applications neither see nor set these.
bool IsProtocolHeader(absl::string_view name);

// Null unless the header is there, and is text.
const std::string* FindTextHeader(const v1::Message& message, const char* name);
void SetTextHeader(v1::Message& message, const char* name,
                   absl::string_view text);

bool IsCloudEvent(const v1::Message& message);

void SetJsonBody(v1::Message& message, std::string json,
                 const char* content_type = kJsonContentType);

// Adds what every message carries: its sender, the time and, if it has none,
// an id.
void StampSender(v1::Message& message, const std::string& app_name);

// How long a query's caller said that it would wait, if it did.
std::optional<int64_t> QueryTimeoutMillis(const v1::Message& query);

// How often consumers of `queue` have rejected the message, by its x-death.
uint32_t CountRejections(const v1::Message& message, absl::string_view queue);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_PATTERNS_HEADERS_H_
