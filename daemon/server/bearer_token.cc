#include "daemon/server/bearer_token.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "daemon/base/bom.h"

namespace sidehare {
namespace {

// gRPC takes 8 KiB of headers in all.
constexpr size_t kMaxTokenBytes = 4096;
constexpr size_t kMaxFileBytes = 4 * kMaxTokenBytes;
constexpr absl::string_view kScheme = "Bearer ";

absl::Status Unusable(absl::string_view why) {
  return absl::UnavailableError(
      absl::StrCat("cannot use server.token_file: ", why));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ReadTokens(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::array<char, kMaxFileBytes + 1> bytes;
  file.read(bytes.data(), bytes.size());
  if (!file.is_open() || file.bad()) {
    return Unusable(absl::StrCat(std::generic_category().message(errno),
                                 "; it must name a file that holds the token"));
  }
  const absl::string_view text(bytes.data(), file.gcount());
  if (text.size() > kMaxFileBytes) {
    return Unusable("it is over 16KiB; keep only the tokens in use");
  }
  std::vector<std::string> tokens;
  for (absl::string_view line :
       absl::StrSplit(WithoutBom(text), '\n', absl::SkipWhitespace())) {
    line = absl::StripAsciiWhitespace(line);
    if (line.size() > kMaxTokenBytes ||
        !std::ranges::all_of(line, absl::ascii_isgraph)) {
      return Unusable(
          "each line must be one token: ASCII without spaces, 4KiB at most");
    }
    tokens.emplace_back(line);
  }
  if (tokens.empty()) {
    return Unusable("it is empty; `openssl rand -hex 32` makes a token");
  }
  return tokens;
}

TokenCheck::TokenCheck(std::string path) : path_(std::move(path)) {}

absl::Status TokenCheck::Check(absl::string_view authorization) {
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return absl::UnauthenticatedError(
        "the call has no token; send \"authorization: Bearer <token>\"");
  }
  const absl::string_view token =
      absl::StripAsciiWhitespace(authorization.substr(kScheme.size()));
  const std::lock_guard lock(mutex_);
  if (Now() < fresh_until_ && Knows(token)) return absl::OkStatus();

  absl::StatusOr<std::vector<std::string>> read = ReadTokens(path_);
  tokens_.clear();
  if (!read.ok()) return read.status();
  tokens_ = *std::move(read);
  fresh_until_ = Now() + std::chrono::seconds(1);
  if (Knows(token)) return absl::OkStatus();
  return absl::UnauthenticatedError(
      "the call's token is not in the daemon's server.token_file");
}

// The time taken tells a token's length, and nothing of its bytes.
bool TokenCheck::Knows(absl::string_view token) const {
  return std::ranges::any_of(tokens_, [&](const std::string& known) {
    return known.size() == token.size() &&
           CRYPTO_memcmp(known.data(), token.data(), token.size()) == 0;
  });
}

}  // namespace sidehare
