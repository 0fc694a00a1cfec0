#include "daemon/config/dsn.h"

#include <uriparser/Uri.h>

#include <algorithm>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/config/listen_address.h"
#include "daemon/model/topology.h"

namespace sidehare {
namespace {

using absl::InvalidArgumentError;
using TextPair = std::pair<absl::string_view, absl::string_view>;

constexpr uint16_t kPlainPort = 5672;
constexpr uint16_t kTlsPort = 5671;
// People write seconds where the specification means milliseconds.
constexpr Duration kMinUriConnectTimeout = std::chrono::seconds(5);
constexpr size_t kMaxUriBytes = size_t{16} << 10;
constexpr size_t kNpos = absl::string_view::npos;

absl::Status Malformed() {
  return InvalidArgumentError(
      "is not a valid URI; write amqp://USER:PASSWORD@HOST:PORT/VHOST, with "
      "special characters of the user, password and virtual host "
      "percent-encoded (@ is %40, / is %2f, # is %23, ? is %3f, % is %25)");
}

bool HasAmqpScheme(absl::string_view text) {
  return absl::StartsWithIgnoreCase(text, "amqp://") ||
         absl::StartsWithIgnoreCase(text, "amqps://");
}

absl::string_view View(const UriTextRangeA& range) {
  return {range.first, static_cast<size_t>(range.afterLast - range.first)};
}

std::string Unescape(absl::string_view escaped) {
  std::string text(escaped);
  const char* end = uriUnescapeInPlaceExA(
      text.data(), /*plusToSpace=*/URI_FALSE, URI_BR_DONT_TOUCH);
  text.resize(end - text.data());
  return text;
}

absl::Status ReadHost(const UriUriA& uri, BrokerAddress& address) {
  const absl::string_view host = View(uri.hostText);
  if (uri.hostData.ip6 == nullptr && !IsHostName(host)) return Malformed();
  if (!host.empty()) address.host = std::string(host);
  address.tls = absl::EqualsIgnoreCase(View(uri.scheme), "amqps");
  uint32_t port = address.tls ? kTlsPort : kPlainPort;
  if (const absl::string_view text = View(uri.portText);
      !text.empty() &&
      (!absl::SimpleAtoi(text, &port) || port == 0 || port > UINT16_MAX)) {
    return InvalidArgumentError(
        "has a port that is out of range; write from 1 to 65535");
  }
  address.port = static_cast<uint16_t>(port);
  return absl::OkStatus();
}

void ReadCredentials(absl::string_view user_info, BrokerAddress& address) {
  if (user_info.empty()) return;
  const size_t colon = user_info.find(':');
  address.username = Unescape(user_info.substr(0, colon));
  if (colon != kNpos) address.password = Unescape(user_info.substr(colon + 1));
}

absl::Status ReadVirtualHost(const UriUriA& uri, BrokerAddress& address) {
  for (const auto* segment = uri.pathHead; segment != nullptr;
       segment = segment->next) {
    if (View(segment->text).empty()) continue;
    if (segment != uri.pathHead) {
      return InvalidArgumentError(
          "has more than a virtual host in its path; write a \"/\" in the "
          "virtual host's name as %2f, and name exchanges and queues under "
          "`options`");
    }
    address.vhost = Unescape(View(segment->text));
  }
  if (address.vhost.size() <= kMaxNameBytes && IsUtf8(address.vhost)) {
    return absl::OkStatus();
  }
  return InvalidArgumentError(
      "has a virtual host that no broker can have; write at most 255 bytes of "
      "UTF-8");
}

absl::Status ReadParameter(const TextPair& parameter, BrokerAddress& address) {
  const auto& [name, value] = parameter;
  uint32_t number = 0;
  const bool numeric = absl::SimpleAtoi(value, &number);
  if (name == "heartbeat") {
    if (!numeric || number > UINT16_MAX) {
      return InvalidArgumentError(
          "has a wrong heartbeat; write whole seconds up to 65535, such as "
          "?heartbeat=10");
    }
    address.heartbeat = std::chrono::seconds(number);
  } else if (name == "connection_timeout") {
    if (!numeric) {
      return InvalidArgumentError(
          "has a wrong connection_timeout; write milliseconds, such as "
          "?connection_timeout=10000");
    }
    address.connect_timeout = std::max<Duration>(
        std::chrono::milliseconds(number), kMinUriConnectTimeout);
  } else {
    return InvalidArgumentError(
        "has a parameter other than heartbeat and connection_timeout; remove "
        "it, and set certificates, authentication and the connection's name "
        "under `options`");
  }
  return absl::OkStatus();
}

absl::StatusOr<BrokerAddress> ParseUri(const std::string& text,
                                       BrokerAddress address) {
  UriUriA uri;
  if (uriParseSingleUriExA(&uri, text.data(), text.data() + text.size(),
                           nullptr) != URI_SUCCESS) {
    return Malformed();
  }
  const absl::Cleanup free = [&uri] { uriFreeUriMembersA(&uri); };
  RETURN_IF_ERROR(ReadHost(uri, address));
  ReadCredentials(View(uri.userInfo), address);
  RETURN_IF_ERROR(ReadVirtualHost(uri, address));
  for (const absl::string_view parameter :
       absl::StrSplit(View(uri.query), '&', absl::SkipEmpty())) {
    RETURN_IF_ERROR(ReadParameter(
        absl::StrSplit(parameter, absl::MaxSplits('=', 1)), address));
  }
  return address;
}

// Adds an address for each host of "amqp://user@a:1,b:2/vhost".
absl::Status AddHosts(absl::string_view text, const BrokerAddress& defaults,
                      std::vector<BrokerAddress>& addresses) {
  if (text.size() > kMaxUriBytes) {
    return InvalidArgumentError(
        "has a URI of more than 16KiB; put a long token in `password_file`");
  }
  const size_t authority = text.find("://") + 3;
  const size_t end = std::min(text.find_first_of("/?", authority), text.size());
  const size_t at = text.rfind('@');
  // A password with a raw "/", "?" or "#" could pass as a port and a virtual
  // host, and then be logged.
  if ((at != kNpos && at > end) || absl::StrContains(text, '#') ||
      absl::StrContains(text, "%00")) {
    return Malformed();
  }
  const size_t begin = at == kNpos ? authority : at + 1;
  const absl::string_view hosts = text.substr(begin, end - begin);
  for (absl::string_view host : absl::StrSplit(hosts, ',')) {
    host = absl::StripAsciiWhitespace(host);
    if (host.empty() && !hosts.empty()) return Malformed();
    if (addresses.size() == kMaxHosts) {
      return InvalidArgumentError("has more than 64 hosts; list fewer");
    }
    ASSIGN_OR_RETURN(
        BrokerAddress address,
        ParseUri(absl::StrCat(text.substr(0, begin), host, text.substr(end)),
                 defaults));
    addresses.push_back(std::move(address));
  }
  return absl::OkStatus();
}

// The length of the first URI: up to a comma that another one follows.
size_t FirstUriLength(absl::string_view text) {
  size_t comma = text.find(',');
  while (comma != kNpos && !HasAmqpScheme(absl::StripLeadingAsciiWhitespace(
                               text.substr(comma + 1)))) {
    comma = text.find(',', comma + 1);
  }
  return std::min(comma, text.size());
}

}  // namespace

absl::StatusOr<std::vector<BrokerAddress>> ParseDsn(
    absl::string_view text, const BrokerAddress& defaults) {
  text = absl::StripAsciiWhitespace(text);
  if (absl::StartsWith(text, "$")) {
    return InvalidArgumentError("is not a URI; write a variable as ${NAME}");
  }
  if (!HasAmqpScheme(text)) {
    return InvalidArgumentError(absl::StrCat(
        text.empty() ? "is empty" : "has no known scheme",
        "; write amqp://HOST, amqps://HOST, or just ", kMemoryDsn));
  }
  std::vector<BrokerAddress> addresses;
  while (!text.empty()) {
    const absl::string_view uri = text.substr(0, FirstUriLength(text));
    RETURN_IF_ERROR(
        AddHosts(absl::StripAsciiWhitespace(uri), defaults, addresses));
    text = absl::StripPrefix(text.substr(uri.size()), ",");
  }
  return addresses;
}

}  // namespace sidehare
