// The input is a DSN, and is also tried as the password in one.

#include "daemon/config/dsn.h"

#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/fuzz/fuzz.h"

namespace sidehare {
namespace {

constexpr char kSecret[] = "Zq7secret";

void CheckShownAddressIsTheSame(const BrokerAddress& address) {
  REQUIRE(IsOneLine(address.ToString()));
  const BrokerAddress shown = ParseDsn(address.ToString()).value().at(0);
  REQUIRE(shown.tls == address.tls && shown.host == address.host &&
          shown.port == address.port && shown.vhost == address.vhost);
  REQUIRE(shown.password == BrokerAddress().password);
}

// All of a DSN that a log could show.
std::string Logged(absl::string_view dsn) {
  const auto addresses = ParseDsn(dsn);
  if (!addresses.ok()) return std::string(addresses.status().message());
  std::string logged;
  for (const BrokerAddress& address : *addresses) logged += address.ToString();
  return logged;
}

void CheckUnescapedPasswordStaysHidden(absl::string_view typed) {
  if (absl::StrContains(Logged(absl::StrCat("amqp://u:", typed, "@h")),
                        kSecret))
    return;
  for (const std::string& password :
       {absl::StrCat(kSecret, typed), absl::StrCat(typed, kSecret)}) {
    REQUIRE(!absl::StrContains(
        Logged(absl::StrCat("amqp://u:", password, "@h")), kSecret));
  }
}

void CheckEscapedPasswordIsKept(absl::string_view password) {
  if (absl::StrContains(password, '\0')) return;
  std::string dsn = "amqp://u:";
  for (const char& byte : password) {
    absl::StrAppend(&dsn, "%", absl::BytesToHexString({&byte, 1}));
  }
  REQUIRE(ParseDsn(dsn + "@h").value().at(0).password == password);
}

void Fuzz(absl::string_view input) {
  if (const auto addresses = ParseDsn(input); addresses.ok()) {
    REQUIRE(!addresses->empty() && addresses->size() <= kMaxHosts);
    // A text that is read in part would be accepted and ignored.
    REQUIRE(!absl::StrContains(input, '\0'));
    for (const BrokerAddress& address : *addresses) {
      REQUIRE(!address.host.empty() && address.port != 0);
      CheckShownAddressIsTheSame(address);
    }
  } else {
    REQUIRE(IsOneLine(addresses.status().message()));
  }
  CheckUnescapedPasswordStaysHidden(input);
  CheckEscapedPasswordIsKept(input.substr(0, 64));
}

}  // namespace
}  // namespace sidehare

FUZZ_TARGET(sidehare::Fuzz)
