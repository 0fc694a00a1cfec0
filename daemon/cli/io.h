#ifndef SIDEHARE_DAEMON_CLI_IO_H_
#define SIDEHARE_DAEMON_CLI_IO_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "daemon/base/text.h"

namespace sidehare::cli {

// The most that any RabbitMQ can be set to take.
inline constexpr size_t kMaxInputBytes = size_t{512} << 20;

// All of a file, or of standard input for "-".
absl::StatusOr<std::string> ReadAll(const std::string& path);

// Gives each line of `descriptor` as soon as it is whole, with its number and
// without its LF or CRLF. Empty lines and a byte order mark are left out.
absl::Status ReadLines(
    int descriptor,
    const std::function<void(uint64_t, absl::string_view)>& take);

// The same, but keeping the line breaks, each followed by `indent`.
std::string PrintableLines(absl::string_view text,
                           absl::string_view indent = "");

// Writes to standard output. See IsReaderGone.
absl::Status Print(absl::string_view bytes);
bool PrintsToTerminal();

// The error of a write to a pipe that nobody reads any more.
absl::Status ReaderGoneError();
bool IsReaderGone(const absl::Status& status);

// Writes a line to standard error, as PrintableLines.
void Note(absl::string_view text);

}  // namespace sidehare::cli

#endif  // SIDEHARE_DAEMON_CLI_IO_H_
