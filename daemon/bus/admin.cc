#include "daemon/bus/admin.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/ids.h"
#include "daemon/base/status_macros.h"
#include "daemon/bus/values.h"
#include "daemon/model/helper_queues.h"

namespace sidehare {
namespace {

// To AMQP, an empty queue name means the one that was last declared.
absl::Status RequireName(absl::string_view what, const std::string& name) {
  if (!name.empty()) return ValidateName(what, name);
  return absl::InvalidArgumentError(absl::StrCat("the ", what, " is missing"));
}

absl::StatusOr<Transport*> ForQueue(Bus& bus, const std::string& transport,
                                    const std::string& queue) {
  RETURN_IF_ERROR(RequireName("queue name", queue));
  ASSIGN_OR_RETURN(Endpoint* const endpoint,
                   bus.EndpointForQueue(transport, queue));
  return endpoint->transport.get();
}

absl::StatusOr<Transport*> ForExchange(Bus& bus, const std::string& transport,
                                       const std::string& exchange) {
  RETURN_IF_ERROR(RequireName("exchange name", exchange));
  ASSIGN_OR_RETURN(Endpoint* const endpoint,
                   bus.EndpointForType(transport, ""));
  return endpoint->transport.get();
}

template <typename Response>
Done Respond(DoneWith<Response> done, Response response = {}) {
  return [done = std::move(done),
          response = std::move(response)](const absl::Status& status) mutable {
    if (!status.ok()) return done(status);
    done(std::move(response));
  };
}

template <typename Response>
DoneWith<uint64_t> RespondWithCount(DoneWith<Response> done) {
  return
      [done = std::move(done)](const absl::StatusOr<uint64_t>& count) mutable {
        if (!count.ok()) return done(count.status());
        Response response;
        response.set_deleted_messages(*count);
        done(std::move(response));
      };
}

}  // namespace

void Declare(Bus& bus, v1::DeclareRequest request,
             DoneWith<v1::DeclareResponse> done) {
  v1::Topology& topology = *request.mutable_topology();
  const absl::StatusOr<Endpoint*> endpoint = bus.EndpointForQueue(
      request.transport(),
      topology.queues().empty() ? "" : topology.queues(0).name());
  if (!endpoint.ok()) return done(endpoint.status());
  NormalizeTopology((*endpoint)->config.auto_setup, topology);
  if (absl::Status valid = ValidateTopology(topology); !valid.ok()) {
    return done(std::move(valid));
  }
  v1::DeclareResponse response;
  for (v1::Queue& queue : *topology.mutable_queues()) {
    if (queue.name().empty()) {
      queue.set_name(absl::StrCat(kGeneratedQueuePrefix, NewShortId()));
    }
    response.add_queue_names(queue.name());
  }
  (*endpoint)->transport->Declare(
      std::move(topology), /*keep=*/true,
      Respond(std::move(done), std::move(response)));
}

void Unbind(Bus& bus, v1::UnbindRequest request,
            DoneWith<v1::UnbindResponse> done) {
  const absl::StatusOr<Transport*> transport =
      request.has_exchange()
          ? ForExchange(bus, request.transport(), request.exchange())
          : ForQueue(bus, request.transport(), request.queue());
  if (!transport.ok()) return done(transport.status());
  if (absl::Status valid = ValidateBinding(request.binding()); !valid.ok()) {
    return done(std::move(valid));
  }
  (*transport)->Unbind(std::move(request), Respond(std::move(done)));
}

void DeleteExchange(Bus& bus, v1::DeleteExchangeRequest request,
                    DoneWith<v1::DeleteExchangeResponse> done) {
  const auto transport =
      ForExchange(bus, request.transport(), request.exchange());
  if (!transport.ok()) return done(transport.status());
  (*transport)
      ->DeleteExchange(std::move(*request.mutable_exchange()), request.force(),
                       Respond(std::move(done)));
}

void DeleteQueue(Bus& bus, v1::DeleteQueueRequest request,
                 DoneWith<v1::DeleteQueueResponse> done) {
  const auto transport = ForQueue(bus, request.transport(), request.queue());
  if (!transport.ok()) return done(transport.status());
  (*transport)
      ->DeleteQueue(std::move(*request.mutable_queue()), request.force(),
                    RespondWithCount(std::move(done)));
}

void PurgeQueue(Bus& bus, v1::PurgeQueueRequest request,
                DoneWith<v1::PurgeQueueResponse> done) {
  const auto transport = ForQueue(bus, request.transport(), request.queue());
  if (!transport.ok()) return done(transport.status());
  (*transport)
      ->PurgeQueue(std::move(*request.mutable_queue()),
                   RespondWithCount(std::move(done)));
}

void GetQueue(Bus& bus, v1::GetQueueRequest request,
              DoneWith<v1::GetQueueResponse> done) {
  const auto transport = ForQueue(bus, request.transport(), request.queue());
  if (!transport.ok()) return done(transport.status());
  (*transport)
      ->GetQueue(std::move(*request.mutable_queue()),
                 [done = std::move(done)](
                     const absl::StatusOr<QueueCounts>& counts) mutable {
                   if (!counts.ok()) return done(counts.status());
                   v1::GetQueueResponse response;
                   response.set_ready_messages(counts->messages);
                   response.set_consumers(counts->consumers);
                   done(std::move(response));
                 });
}

}  // namespace sidehare
