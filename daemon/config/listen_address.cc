#include "daemon/config/listen_address.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "daemon/base/text.h"

namespace sidehare {
namespace {

constexpr size_t kMaxSocketPath = sizeof(sockaddr_un::sun_path) - 1;

// The error leaves the text out: a DSN put here by mistake has a password.
absl::Status NotAnAddress() {
  return absl::InvalidArgumentError(
      "is not an address; write \"unix:/path/to.sock\", \"127.0.0.1:7672\" or "
      "\"[::1]:7672\"");
}

absl::StatusOr<ListenAddress> ParseSocketPath(absl::string_view path) {
  if (absl::StartsWith(path, "///")) path.remove_prefix(2);
  if (path.empty() || absl::StartsWith(path, "//")) return NotAnAddress();
  if (path.size() > kMaxSocketPath) {
    return absl::InvalidArgumentError(
        absl::StrCat("the socket path ", Quoted(path), " is ", path.size(),
                     " bytes long, and the system allows ", kMaxSocketPath,
                     "; choose a shorter one"));
  }
  return ListenAddress{.path = std::string(path)};
}

absl::string_view Variable(const char* name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the daemon never sets variables.
  return absl::NullSafeStringView(std::getenv(name));
}

}  // namespace

bool IsHostName(absl::string_view host) {
  return std::ranges::all_of(host, [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("-._", c);
  });
}

std::string ListenAddress::ToString() const {
  if (is_unix()) return absl::StrCat("unix:", path);
  if (absl::StrContains(host, ':')) return absl::StrCat("[", host, "]:", port);
  return absl::StrCat(host, ":", port);
}

bool ListenAddress::IsLocal() const {
  if (is_unix() || absl::EqualsIgnoreCase(host, "localhost")) return true;
  if (in_addr v4{}; inet_pton(AF_INET, host.c_str(), &v4) == 1) {
    return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  in6_addr v6{};
  return inet_pton(AF_INET6, host.c_str(), &v6) == 1 &&
         IN6_IS_ADDR_LOOPBACK(&v6);
}

absl::StatusOr<ListenAddress> ParseListenAddress(absl::string_view text) {
  if (absl::ConsumePrefix(&text, "unix:")) return ParseSocketPath(text);
  const size_t colon = text.rfind(':');
  uint32_t port = 0;
  if (colon == absl::string_view::npos ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) || port > UINT16_MAX) {
    return NotAnAddress();
  }
  absl::string_view host = text.substr(0, colon);
  if (absl::ConsumePrefix(&host, "[")) {
    in6_addr v6{};
    if (!absl::ConsumeSuffix(&host, "]") ||
        inet_pton(AF_INET6, std::string(host).c_str(), &v6) != 1) {
      return NotAnAddress();
    }
  } else if (!IsHostName(host)) {
    return NotAnAddress();
  }
  return ListenAddress{.host = host.empty() ? "0.0.0.0" : std::string(host),
                       .port = static_cast<uint16_t>(port)};
}

std::vector<std::string> DefaultAddresses() {
  if (auto address = Variable("SIDEHARE_ADDRESS"); !address.empty()) {
    return {std::string(address)};
  }
  std::vector<std::string> addresses;
  if (auto folder = Variable("XDG_RUNTIME_DIR"); !folder.empty()) {
    addresses.push_back(absl::StrCat("unix:", folder, "/sidehare.sock"));
  }
  addresses.emplace_back("unix:/run/sidehare/sidehare.sock");
  return addresses;
}

}  // namespace sidehare
