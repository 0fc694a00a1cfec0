#ifndef SIDEHARE_SRC_TEXT_H_
#define SIDEHARE_SRC_TEXT_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "sidehare/v1/messaging.pb.h"

namespace sidehare::client {

// Above the daemon's limit of 16, and below the depth at which protobuf refuses
// to parse.
inline constexpr int kMaxNesting = 24;

// As a JSON string in ASCII, which cannot end a line or steer a terminal.
std::string AsLiteral(absl::string_view text);

// With U+FFFD for bytes that are not UTF-8, as a protobuf string must be.
std::string AsText(absl::string_view bytes);
bool IsText(absl::string_view bytes);

// A random UUID.
std::string NewMessageId();

// Gives the message an id, so that a resend keeps it. Refuses what protobuf
// would send but not parse, which would end the stream for its neighbours too.
absl::Status Prepare(v1::PublishRequest& request);

}  // namespace sidehare::client

#endif  // SIDEHARE_SRC_TEXT_H_
