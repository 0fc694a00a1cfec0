#include "daemon/cli/io.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <iostream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "daemon/base/bom.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"

namespace sidehare::cli {
namespace {

// Whether a failed read or write should be tried again, which it then can be.
// Our parent may have left the descriptor non-blocking.
bool WaitToRetry(int descriptor, int16_t event) {
  if (errno != EINTR && errno != EAGAIN) return false;
  pollfd wanted = {.fd = descriptor, .events = event};
  poll(&wanted, 1, -1);
  return true;
}

// False at the end of the input.
absl::StatusOr<bool> ReadMore(int descriptor, absl::string_view name,
                              std::string& buffer) {
  if (buffer.size() > kMaxInputBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat(name, " holds a message of more than ",
                     kMaxInputBytes >> 20, " MiB, which no broker takes"));
  }
  std::array<char, size_t{64} << 10> chunk;
  ssize_t count = 0;
  while ((count = read(descriptor, chunk.data(), chunk.size())) < 0) {
    if (!WaitToRetry(descriptor, POLLIN)) {
      return absl::ErrnoToStatus(errno, absl::StrCat("cannot read ", name));
    }
  }
  buffer.append(chunk.data(), count);
  return count > 0;
}

}  // namespace

absl::StatusOr<std::string> ReadAll(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : Quoted(path);
  const int descriptor =
      path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot read " + name);
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  std::string content;
  for (bool more = true; more;) {
    ASSIGN_OR_RETURN(more, ReadMore(descriptor, name, content));
  }
  return content;
}

absl::Status ReadLines(
    int descriptor,
    const std::function<void(uint64_t, absl::string_view)>& take) {
  std::string buffer;
  uint64_t number = 0;
  for (bool more = true; more;) {
    size_t end = buffer.size();
    ASSIGN_OR_RETURN(more, ReadMore(descriptor, "standard input", buffer));
    if (!more) buffer += '\n';
    if (number == 0 &&
        (buffer.starts_with("\xFF\xFE") || buffer.starts_with("\xFE\xFF"))) {
      return absl::InvalidArgumentError(
          "standard input is UTF-16; convert it to UTF-8, or send it as one "
          "message with --file -");
    }
    size_t start = 0;
    while ((end = buffer.find('\n', end)) != std::string::npos) {
      absl::string_view line =
          absl::StripSuffix({&buffer[start], end - start}, "\r");
      if (++number == 1) line = WithoutBom(line);
      if (!line.empty()) take(number, line);
      start = ++end;
    }
    buffer.erase(0, start);
  }
  return absl::OkStatus();
}

std::string PrintableLines(absl::string_view text, absl::string_view indent) {
  return absl::StrJoin(absl::StrSplit(text, '\n'), absl::StrCat("\n", indent),
                       [](std::string* out, absl::string_view line) {
                         *out += Printable(line);
                       });
}

absl::Status Print(absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EPIPE) {
      return ReaderGoneError();
    } else if (!WaitToRetry(STDOUT_FILENO, POLLOUT)) {
      return absl::ErrnoToStatus(errno, "cannot write to standard output");
    }
  }
  return absl::OkStatus();
}

bool PrintsToTerminal() { return isatty(STDOUT_FILENO) != 0; }

absl::Status ReaderGoneError() {
  return absl::CancelledError("standard output is closed");
}

bool IsReaderGone(const absl::Status& status) {
  return status == ReaderGoneError();
}

void Note(absl::string_view text) { std::cerr << PrintableLines(text) + "\n"; }

}  // namespace sidehare::cli
