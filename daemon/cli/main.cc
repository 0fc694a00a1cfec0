#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "daemon/base/status_macros.h"
#include "daemon/cli/command_line.h"
#include "daemon/cli/io.h"

namespace sidehare::cli {
namespace {

// What a shell reports for a program that a closed pipe has ended.
constexpr int kReaderGone = 128 + SIGPIPE;

// A socket would otherwise take the number of a closed standard output, and be
// printed to. What takes its place refuses writes.
void FillClosedDescriptors() {
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

absl::Status WithDaemon(DaemonCommand command, const Invocation& given) {
  ASSIGN_OR_RETURN(const auto client, Connect(given));
  return command(*client, given);
}

int Main(int argc, const char* const* argv) {
  FillClosedDescriptors();
  std::signal(SIGPIPE, SIG_IGN);
  Invocation given;
  const Action action = ParseCommandLine(argc, argv, given);
  if (const auto* code = std::get_if<ExitCode>(&action)) return code->value;

  const auto* on_file = std::get_if<FileCommand>(&action);
  const absl::Status status =
      on_file != nullptr ? (*on_file)(given)
                         : WithDaemon(std::get<DaemonCommand>(action), given);
  if (status.ok()) return 0;
  if (IsReaderGone(status)) return kReaderGone;
  // A file's errors begin with FILE:LINE, for editors to follow.
  Note(on_file != nullptr ? std::string(status.message()) : status.ToString());
  return 1;
}

}  // namespace
}  // namespace sidehare::cli

int main(int argc, char** argv) { return sidehare::cli::Main(argc, argv); }
