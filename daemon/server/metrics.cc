#include "daemon/server/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "daemon/bus/consumer.h"
#include "daemon/bus/status.h"
#include "sidehare/version.h"

namespace sidehare {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;
using Labels = std::vector<ClientMetric::Label>;

// Gathers samples into families, in any order.
class Page {
 public:
  void Counter(absl::string_view name, absl::string_view help, double value,
               const Labels& labels = {}) {
    Add(name, help, MetricType::Counter, labels).counter.value = value;
  }

  void Gauge(absl::string_view name, absl::string_view help, double value,
             const Labels& labels = {}) {
    Add(name, help, MetricType::Gauge, labels).gauge.value = value;
  }

  void Histogram(absl::string_view name, absl::string_view help,
                 const LatencyHistogram& latency, const Labels& labels) {
    ClientMetric::Histogram& histogram =
        Add(name, help, MetricType::Histogram, labels).histogram;
    histogram.sample_sum = latency.total_seconds;
    for (size_t i = 0; i < latency.counts.size(); ++i) {
      histogram.sample_count += latency.counts[i];
      histogram.bucket.push_back(
          {.cumulative_count = histogram.sample_count,
           .upper_bound = i < LatencyHistogram::kBounds.size()
                              ? LatencyHistogram::kBounds[i]
                              : std::numeric_limits<double>::infinity()});
    }
  }

  std::string Text() const {
    return prometheus::TextSerializer().Serialize(families_);
  }

 private:
  ClientMetric& Add(absl::string_view name, absl::string_view help,
                    MetricType type, const Labels& labels) {
    auto family = std::ranges::find_if(
        families_, [&](const auto& each) { return each.name == name; });
    if (family == families_.end()) {
      family = families_.insert(family,
                                {std::string(name), std::string(help), type});
    }
    return family->metric.emplace_back(ClientMetric{.label = labels});
  }

  std::vector<prometheus::MetricFamily> families_;
};

const char* Outcome(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kOk:
      return "confirmed";
    case absl::StatusCode::kInvalidArgument:
      return "invalid";
    case absl::StatusCode::kNotFound:
      return "not_found";
    case absl::StatusCode::kFailedPrecondition:
      return "unroutable";
    case absl::StatusCode::kPermissionDenied:
      return "denied";
    case absl::StatusCode::kResourceExhausted:
      return "full";
    case absl::StatusCode::kAborted:
      return "nacked";
    case absl::StatusCode::kUnavailable:
      return "not_sent";
    default:
      return "unknown";
  }
}

void AddPublishes(const std::string& transport, const std::string& outcome,
                  uint64_t count, Page& page) {
  page.Counter("sidehare_publishes_total",
               "Messages that applications published, by outcome.", count,
               {{"transport", transport}, {"outcome", outcome}});
}

void AddPublishing(const Endpoint& endpoint, Page& page) {
  const std::string& name = endpoint.config.name;
  const Counters& counters = endpoint.counters;
  // With the zeros, or a rate would miss the first failure of each kind.
  std::map<std::string, uint64_t> outcomes;
  for (size_t code = 0; code < counters.publishes.size(); ++code) {
    outcomes[Outcome(static_cast<absl::StatusCode>(code))] +=
        counters.publishes[code];
  }
  for (const auto& [outcome, count] : outcomes) {
    AddPublishes(name, outcome, count, page);
  }
  const Labels labels = {{"transport", name}};
  page.Histogram("sidehare_confirm_latency_seconds",
                 "For each confirmed message, the time from its batch's "
                 "arrival to the batch's last confirm.",
                 counters.confirm_latency, labels);
  page.Gauge("sidehare_unconfirmed_publishes",
             "Messages that wait for a confirm.", endpoint.unconfirmed, labels);
  page.Gauge("sidehare_buffered_bytes",
             "Size of the messages that wait for a confirm.",
             endpoint.buffered_bytes, labels);
  page.Counter("sidehare_late_replies_total",
               "Replies that came after their caller had gone.",
               counters.late_replies, labels);
}

struct Streams {
  size_t open = 0;
  size_t stalled = 0;
  size_t unsettled = 0;
};

void AddConsuming(const Endpoint& endpoint, const Streams& streams,
                  Page& page) {
  const Counters& counters = endpoint.counters;
  const Labels labels = {{"transport", endpoint.config.name}};
  page.Counter("sidehare_deliveries_total", "Messages sent to applications.",
               counters.delivered, labels);
  for (const auto& [outcome, count] : {std::pair("acked", counters.acked),
                                       {"requeued", counters.requeued},
                                       {"discarded", counters.discarded}}) {
    page.Counter("sidehare_settlements_total",
                 "Messages settled without a retry or parking, by outcome.",
                 count, {labels.front(), {"outcome", outcome}});
  }
  page.Counter("sidehare_retries_total", "Failed deliveries to be tried again.",
               counters.retried, labels);
  page.Counter("sidehare_parked_total", "Messages parked.", counters.parked,
               labels);
  page.Gauge("sidehare_consumers", "Open streams of deliveries.", streams.open,
             labels);
  page.Gauge("sidehare_stalled_consumers",
             "Open streams that cannot receive from their queue.",
             streams.stalled, labels);
  page.Gauge("sidehare_unsettled_deliveries",
             "Deliveries that applications hold.", streams.unsettled, labels);
}

void AddState(const v1::TransportStatus& status, Page& page) {
  const Labels labels = {{"transport", status.name()}};
  page.Gauge("sidehare_transport_connected", "1 if it has its broker.",
             status.state() != v1::TRANSPORT_STATE_CONNECTING, labels);
  page.Gauge("sidehare_transport_blocked",
             "1 if the broker has stopped reading publishes.",
             status.state() == v1::TRANSPORT_STATE_BLOCKED, labels);
  page.Gauge("sidehare_transport_problems",
             "Problems that `sidehare status` lists.", status.problems_size(),
             labels);
  page.Counter("sidehare_reconnects_total",
               "Connections to the broker after the first.",
               status.reconnects(), labels);
}

void AddProcess(const ProcessFacts& process, Page& page) {
  page.Gauge("sidehare_build_info", "Always 1.", 1,
             {{"version", SIDEHARE_VERSION}});
  page.Gauge("sidehare_reload_failed", "1 if the last reload was refused.",
             process.reload_failed);
  page.Gauge("sidehare_restart_needed",
             "1 if the reloaded file has changes that wait for a restart.",
             process.restart_needed);
  page.Gauge("process_start_time_seconds", "When the daemon started.",
             process.start_unix_seconds);
  page.Counter("process_cpu_seconds_total", "CPU time, user and system.",
               static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  double mapped_pages = 0;
  double resident_pages = 0;
  if (std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages) {
    page.Gauge("process_resident_memory_bytes", "Resident memory.",
               resident_pages * getpagesize());
  }
}

}  // namespace

std::string RenderMetrics(const Bus& bus, const ProcessFacts& process) {
  Page page;
  const v1::GetStatusResponse status = DescribeTransports(bus);
  page.Gauge("sidehare_ready", "1 if /readyz says ready.", status.ready());
  for (const v1::TransportStatus& transport : status.transports()) {
    AddState(transport, page);
  }
  std::map<const Endpoint*, Streams> streams;
  for (const auto& [id, consumer] : bus.consumers()) {
    v1::ConsumerStatus described;
    consumer->Describe(described);
    Streams& sum = streams[&consumer->dispatcher().endpoint()];
    ++sum.open;
    sum.stalled += consumer->dispatcher().problem().empty() ? 0 : 1;
    sum.unsettled += described.unsettled();
  }
  for (const auto& [name, endpoint] : bus.endpoints()) {
    AddPublishing(*endpoint, page);
    AddConsuming(*endpoint, streams[endpoint.get()], page);
  }
  AddPublishes("", Outcome(absl::StatusCode::kNotFound),
               bus.routeless_publishes(), page);
  page.Gauge("sidehare_buffered_limit_bytes", "server.max_buffered.",
             bus.config().server.max_buffered);
  page.Gauge("sidehare_unsettled_bytes",
             "Size of the deliveries that wait to be settled.",
             bus.unsettled().used());
  page.Gauge("sidehare_unsettled_limit_bytes", "server.max_unsettled.",
             bus.unsettled().limit());
  AddProcess(process, page);
  return page.Text();
}

}  // namespace sidehare
