#include "daemon/cli/status_view.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "daemon/base/text.h"
#include "daemon/cli/io.h"

namespace sidehare::cli {
namespace {

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;
using v1::TransportStatus;

struct Total {
  const char* field;
  const char* heading;
  uint64_t (TransportStatus::*get)() const;
};

constexpr std::array<Total, 6> kTotals = {{
    {"published", "PUBLISHED", &TransportStatus::published},
    {"failed_publishes", "FAILED", &TransportStatus::failed_publishes},
    {"delivered", "DELIVERED", &TransportStatus::delivered},
    {"acked", "ACKED", &TransportStatus::acked},
    {"retried", "RETRIED", &TransportStatus::retried},
    {"parked", "PARKED", &TransportStatus::parked},
}};

double Rate(const TransportStatus& now, const Total& total,
            const Earlier& earlier) {
  uint64_t gain = (now.*total.get)();
  for (const TransportStatus& then : earlier.status.transports()) {
    // A total that has fallen began again at a restart.
    if (then.name() == now.name() && (then.*total.get)() <= gain) {
      gain -= (then.*total.get)();
    }
  }
  return static_cast<double>(gain) /
         std::chrono::duration<double>(earlier.ago).count();
}

std::string StateName(v1::TransportState state) {
  const std::string name = v1::TransportState_Name(state);
  return absl::AsciiStrToLower(absl::StripPrefix(name, "TRANSPORT_STATE_"));
}

std::string Table(std::vector<Row> rows) {
  std::vector<size_t> widths(rows.front().size());
  for (Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = Printable(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text = "\n";
  for (const Row& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      absl::StrAppendFormat(&text, "%-*s  ", widths[i], row[i]);
    }
    absl::StrAppend(&text, row.back(), "\n");
  }
  return text;
}

std::string TransportTable(const v1::GetStatusResponse& status,
                           const std::optional<Earlier>& earlier) {
  std::vector<Row> rows = {{"TRANSPORT", "STATE"}};
  for (const Total& total : kTotals) {
    rows[0].push_back(absl::StrCat(total.heading, earlier ? "/s" : ""));
  }
  rows[0].insert(rows[0].end(), {"UNCONFIRMED", "RECONNECTS", "ADDRESS"});
  for (const TransportStatus& transport : status.transports()) {
    Row& row =
        rows.emplace_back(Row{transport.name(), StateName(transport.state())});
    for (const Total& total : kTotals) {
      row.push_back(
          earlier ? absl::StrFormat("%.1f", Rate(transport, total, *earlier))
                  : absl::StrCat((transport.*total.get)()));
    }
    row.insert(row.end(),
               {absl::StrCat(transport.unconfirmed()),
                absl::StrCat(transport.reconnects()),
                transport.address().empty() ? "-" : transport.address()});
  }
  return Table(std::move(rows));
}

std::string ConsumerTable(const v1::GetStatusResponse& status) {
  if (status.consumers().empty()) return "";
  std::vector<Row> rows = {
      {"CONSUMER OF", "TRANSPORT", "UNSETTLED", "DELIVERED"}};
  for (const v1::ConsumerStatus& consumer : status.consumers()) {
    rows.push_back({consumer.queue(), consumer.transport(),
                    absl::StrCat(consumer.unsettled()),
                    absl::StrCat(consumer.delivered())});
  }
  return Table(std::move(rows));
}

// Protobuf's own JSON would put every total in quotes.
Json TransportAsJson(const TransportStatus& transport,
                     const std::optional<Earlier>& earlier) {
  Json json = {{"name", transport.name()},
               {"state", StateName(transport.state())},
               {"address", transport.address()},
               {"problems",
                Row(transport.problems().begin(), transport.problems().end())},
               {"reconnects", transport.reconnects()},
               {"unconfirmed", transport.unconfirmed()},
               {"late_replies", transport.late_replies()}};
  for (const Total& total : kTotals) {
    json[total.field] = (transport.*total.get)();
    if (earlier)
      json["per_second"][total.field] = Rate(transport, total, *earlier);
  }
  return json;
}

}  // namespace

std::string Problems(const v1::GetStatusResponse& status) {
  std::string text;
  const auto add = [&](const char* subject, const std::string& name,
                       const std::string& problem) {
    absl::StrAppend(
        &text, Printable(absl::StrCat(subject, Quoted(name), ": ", problem)),
        "\n");
  };
  for (const TransportStatus& transport : status.transports()) {
    for (const std::string& problem : transport.problems()) {
      add("transport ", transport.name(), problem);
    }
  }
  for (const v1::ConsumerStatus& consumer : status.consumers()) {
    if (!consumer.problem().empty()) {
      add("consumer of ", consumer.queue(), consumer.problem());
    }
  }
  return text;
}

std::string StatusAsText(const v1::GetStatusResponse& status,
                         const std::optional<Earlier>& earlier) {
  const std::string problems = Problems(status);
  return absl::StrCat("sidehare ", Printable(status.version()),
                      status.ready() ? " is ready\n" : " is not ready\n",
                      TransportTable(status, earlier), ConsumerTable(status),
                      problems.empty() ? "" : "\n", problems);
}

std::string StatusAsJson(const v1::GetStatusResponse& status,
                         const std::optional<Earlier>& earlier) {
  Json json = {{"version", status.version()},
               {"ready", status.ready()},
               {"transports", Json::array()},
               {"consumers", Json::array()}};
  for (const TransportStatus& transport : status.transports()) {
    json["transports"].push_back(TransportAsJson(transport, earlier));
  }
  for (const v1::ConsumerStatus& consumer : status.consumers()) {
    json["consumers"].push_back({{"transport", consumer.transport()},
                                 {"queue", consumer.queue()},
                                 {"problem", consumer.problem()},
                                 {"unsettled", consumer.unsettled()},
                                 {"delivered", consumer.delivered()}});
  }
  return Printable(json.dump()) + "\n";
}

}  // namespace sidehare::cli
