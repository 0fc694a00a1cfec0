#include "daemon/bus/status.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "daemon/bus/consumer.h"
#include "daemon/bus/copy_store.h"
#include "daemon/bus/relay.h"
#include "sidehare/version.h"

namespace sidehare {
namespace {

void Describe(const Endpoint& endpoint, v1::TransportStatus& status) {
  status.set_name(endpoint.config.name);
  endpoint.transport->Describe(status);
  for (const auto& [queue, problem] : endpoint.copies->problems()) {
    status.add_problems(problem);
  }
  if (endpoint.relay->missed()) {
    status.add_problems(absl::StrCat(
        "retries wait in memory, and delayed messages are not relayed: ",
        endpoint.relay->problem(),
        "; create the helper queues, with what `sidehare definitions` prints"));
  }
  const Counters& counters = endpoint.counters;
  status.set_unconfirmed(endpoint.unconfirmed);
  status.set_published(counters.publishes[0]);
  status.set_failed_publishes(std::accumulate(
      counters.publishes.begin() + 1, counters.publishes.end(), uint64_t{0}));
  status.set_delivered(counters.delivered);
  status.set_acked(counters.acked);
  status.set_retried(counters.retried);
  status.set_parked(counters.parked);
  status.set_late_replies(counters.late_replies);
}

}  // namespace

v1::GetStatusResponse DescribeTransports(const Bus& bus) {
  v1::GetStatusResponse response;
  bool ready = !bus.draining();
  for (const auto& [name, endpoint] : bus.endpoints()) {
    if (endpoint->is_sync()) continue;
    v1::TransportStatus& status = *response.add_transports();
    Describe(*endpoint, status);
    ready &= status.state() == v1::TRANSPORT_STATE_READY;
  }
  response.set_ready(ready);
  return response;
}

v1::GetStatusResponse DescribeBus(const Bus& bus) {
  v1::GetStatusResponse response = DescribeTransports(bus);
  response.set_version(SIDEHARE_VERSION);
  for (const auto& [id, consumer] : bus.consumers()) {
    consumer->Describe(*response.add_consumers());
  }
  std::sort(response.mutable_consumers()->pointer_begin(),
            response.mutable_consumers()->pointer_end(),
            [](const v1::ConsumerStatus* a, const v1::ConsumerStatus* b) {
              return std::tie(a->transport(), a->queue()) <
                     std::tie(b->transport(), b->queue());
            });
  return response;
}

}  // namespace sidehare
