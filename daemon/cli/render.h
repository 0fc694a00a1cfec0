#ifndef SIDEHARE_DAEMON_CLI_RENDER_H_
#define SIDEHARE_DAEMON_CLI_RENDER_H_

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "sidehare/v1/admin.pb.h"
#include "sidehare/v1/messaging.pb.h"
#include "sidehare/v1/patterns.pb.h"

// Messages as the command line prints them, each with its closing newline.
namespace sidehare::cli {

enum class Format : uint8_t {
  // "name: value" lines and an empty one.
  kText,
  // One object on one line.
  kJson,
  // The body alone, byte for byte.
  kBody,
  // The body alone, made safe for a terminal.
  kPrintableBody,
};

std::string Render(const v1::Message& message, Format format);
std::string Render(const v1::Delivery& delivery, Format format);
std::string Render(const v1::Incoming& incoming, Format format);
std::string Render(const v1::ListParkedResponse& parked, Format format);
std::string Render(const v1::GetQueueResponse& queue, Format format);

// Valid JSON on one line, with its numbers and the order of its keys intact.
std::string JsonOnOneLine(absl::string_view json);

}  // namespace sidehare::cli

#endif  // SIDEHARE_DAEMON_CLI_RENDER_H_
