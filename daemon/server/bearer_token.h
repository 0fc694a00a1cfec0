#ifndef SIDEHARE_DAEMON_SERVER_BEARER_TOKEN_H_
#define SIDEHARE_DAEMON_SERVER_BEARER_TOKEN_H_

#include <mutex>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "daemon/base/time.h"

namespace sidehare {

// The tokens of `server.token_file`, one a line. An error shows neither the
// contents nor the path, which may be a token written there by mistake.
absl::StatusOr<std::vector<std::string>> ReadTokens(const std::string& path);

// Checks calls against a token file, and follows its changes: a new token works
// at once, and a removed one stops working within a second. Thread-safe.
class TokenCheck {
 public:
  explicit TokenCheck(std::string path);

  // Takes the value of the `authorization` header. UNAUTHENTICATED if it is
  // wrong, and UNAVAILABLE while the file is unusable.
  absl::Status Check(absl::string_view authorization);

 private:
  bool Knows(absl::string_view token) const;

  const std::string path_;
  std::mutex mutex_;
  std::vector<std::string> tokens_;
  TimePoint fresh_until_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_BEARER_TOKEN_H_
