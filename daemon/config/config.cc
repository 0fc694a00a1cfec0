#include "daemon/config/config.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace sidehare {

std::string BrokerAddress::ToString() const {
  std::string text = absl::StrCat(
      tls ? "amqps://" : "amqp://",
      absl::StrContains(host, ':') ? absl::StrCat("[", host, "]") : host, ":",
      port, "/");
  for (const char c : vhost) {
    if (absl::ascii_isalnum(c) || absl::StrContains("-._~", c)) {
      text += c;
    } else {
      absl::StrAppendFormat(&text, "%%%02x", static_cast<unsigned char>(c));
    }
  }
  return text;
}

const QueueSettings& TransportConfig::SettingsFor(
    absl::string_view queue) const {
  const auto it = queues.find(queue);
  return it == queues.end() ? defaults : it->second;
}

}  // namespace sidehare
