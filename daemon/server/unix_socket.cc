#include "daemon/server/unix_socket.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"

namespace sidehare {
namespace {

// 0 if someone listens there.
int TryToConnect(const std::string& path) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int probe =
      socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (probe < 0) return errno;
  const int result =
      connect(probe, reinterpret_cast<sockaddr*>(&address), sizeof address);
  const int error = result == 0 || errno == EAGAIN ? 0 : errno;
  close(probe);
  return error;
}

}  // namespace

absl::Status PrepareUnixSocket(const std::string& path) {
  namespace fs = std::filesystem;
  const auto refuse = [&](absl::string_view why) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot listen on ", Quoted(path), ": ", why));
  };
  std::error_code error;
  const fs::path folder = fs::absolute(path, error).parent_path();
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK) != 0) {
    error.assign(errno, std::generic_category());
  }
  if (error) {
    return refuse(absl::StrCat(
        error.message(),
        "; set server.listen or SIDEHARE_ADDRESS to a folder of this user's"));
  }
  const fs::file_status there = fs::symlink_status(path, error);
  if (!fs::exists(there)) return absl::OkStatus();
  if (!fs::is_socket(there)) return refuse("it exists, and is not a socket");
  const int failure = TryToConnect(path);
  if (failure == ECONNREFUSED) return absl::OkStatus();
  return refuse(failure == 0 ? "it is in use; another daemon is listening there"
                             : std::generic_category().message(failure));
}

}  // namespace sidehare
