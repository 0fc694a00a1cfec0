#include "daemon/bus/bus.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"
#include "daemon/bus/consumer.h"
#include "daemon/bus/copy_store.h"
#include "daemon/bus/relay.h"
#include "daemon/bus/requester.h"
#include "daemon/bus/sync_transport.h"
#include "daemon/transport/amqp/amqp_transport.h"
#include "daemon/transport/memory/memory_transport.h"

namespace sidehare {
namespace {

TopicSet RoutedTypes(const Config& config) {
  std::vector<std::string> types;
  types.reserve(config.routing.size());
  for (const auto& [type, transport] : config.routing) types.push_back(type);
  return TopicSet(std::move(types));
}

// Enough of a name to recognise it, however long the caller made it.
std::string Shown(absl::string_view name) { return Quoted(CutUtf8(name, 255)); }

}  // namespace

Endpoint::Endpoint() = default;
Endpoint::~Endpoint() = default;

absl::Status ShuttingDown() {
  return absl::UnavailableError(
      "the daemon is shutting down; open a new stream");
}

Bus::Bus(EventLoop& loop, Config config, Chains chains)
    : loop_(loop),
      config_(std::move(config)),
      chains_(std::make_shared<const Chains>(std::move(chains))),
      routes_(RoutedTypes(config_)),
      transport_of_route_(config_.routing.begin(), config_.routing.end()),
      unsettled_(config_.server.max_unsettled) {
  for (const auto& [name, transport] : config_.transports) {
    AddEndpoint(transport);
  }
  AddEndpoint(
      {.name = std::string(kSyncTransport), .kind = TransportKind::kSync});
}

void Bus::Reconfigure(Config config, Chains chains) {
  config_ = std::move(config);
  chains_ = std::make_shared<const Chains>(std::move(chains));
  routes_ = RoutedTypes(config_);
  transport_of_route_ = {config_.routing.begin(), config_.routing.end()};
  for (const auto& [name, transport] : config_.transports) {
    const auto running = endpoints_.find(name);
    if (running == endpoints_.end()) {
      AddEndpoint(transport);
    } else {
      running->second->config = transport;
    }
  }
}

void Bus::AddEndpoint(const TransportConfig& config) {
  Endpoint& endpoint =
      *(endpoints_[config.name] = std::make_unique<Endpoint>());
  endpoint.config = config;
  switch (config.kind) {
    case TransportKind::kSync:
      endpoint.transport = NewSyncTransport(loop_, unsettled_);
      return;
    case TransportKind::kAmqp:
      endpoint.transport =
          NewAmqpTransport(loop_, config, config_.name_space, unsettled_);
      break;
    case TransportKind::kMemory:
      endpoint.transport = NewMemoryTransport(
          loop_, config, config_.server.max_buffered, unsettled_);
      break;
  }
  endpoint.copies = std::make_unique<CopyStore>(*this, endpoint);
  endpoint.relay = std::make_unique<Relay>(*this, endpoint);
}

absl::StatusOr<Endpoint*> Bus::EndpointForType(absl::string_view transport,
                                               absl::string_view type) const {
  if (transport.empty()) {
    const std::string* const route =
        config_.routing.empty() ? nullptr : routes_.BestMatch(type);
    transport = route != nullptr ? transport_of_route_.at(*route)
                                 : config_.default_transport;
  }
  if (transport.empty()) {
    return absl::NotFoundError(absl::StrCat(
        "no route for ", Shown(type),
        "; add it to `routing`, set `default_transport`, or name a transport"));
  }
  const auto found = endpoints_.find(transport);
  if (found == endpoints_.end()) {
    return absl::NotFoundError(absl::StrCat("no transport ", Shown(transport),
                                            " in the configuration"));
  }
  return found->second.get();
}

absl::StatusOr<Endpoint*> Bus::EndpointForQueue(absl::string_view transport,
                                                absl::string_view queue) const {
  if (transport.empty()) {
    std::vector<Endpoint*> declaring;
    for (const auto& [name, endpoint] : endpoints_) {
      if (endpoint->config.queues.contains(queue) ||
          endpoint->transport->FindQueue(queue) != nullptr) {
        declaring.push_back(endpoint.get());
      }
    }
    if (declaring.size() == 1) return declaring.front();
  }
  return EndpointForType(transport, queue);
}

absl::StatusOr<std::shared_ptr<const Chain>> Bus::FindChain(
    absl::string_view name) const {
  if (name.empty()) name = config_.default_bus;
  const auto found = chains_->find(name);
  if (found == chains_->end()) {
    return absl::NotFoundError(
        absl::StrCat("no bus ", Shown(name), " in the configuration"));
  }
  return std::shared_ptr<const Chain>(chains_, &found->second);
}

bool Bus::HasRoom(const Endpoint& endpoint, size_t bytes) const {
  // So that a message larger than the buffer can still be sent.
  if (endpoint.buffered_bytes == 0) return true;
  const size_t limit = config_.server.max_buffered;
  const size_t kept = limit / (8 * endpoints_.size());
  for (const auto& [name, other] : endpoints_) {
    bytes += other.get() == &endpoint ? other->buffered_bytes
                                      : std::max(other->buffered_bytes, kept);
  }
  return bytes <= limit;
}

void Bus::Drain() {
  draining_ = true;
  for (const auto& [id, consumer] : consumers_) consumer->Stop(ShuttingDown());
  for (const auto& [name, endpoint] : endpoints_) {
    if (endpoint->relay != nullptr) endpoint->relay->Stop();
  }
}

bool Bus::Busy() const {
  // Every delivery holds part of this budget until it is settled.
  return unsettled_.used() > 0 ||
         std::ranges::any_of(endpoints_, [](const auto& entry) {
           return entry.second->buffered_bytes > 0;
         });
}

void Bus::Close(Task done) {
  draining_ = true;
  for (const auto& [id, consumer] : consumers_) consumer->End(ShuttingDown());
  auto all_closed = std::make_shared<Finally>(std::move(done));
  for (const auto& [name, endpoint] : endpoints_) {
    endpoint->transport->Close([all_closed]() mutable { all_closed.reset(); });
  }
}

}  // namespace sidehare
