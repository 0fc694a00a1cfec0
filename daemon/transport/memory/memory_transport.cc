#include "daemon/transport/memory/memory_transport.h"

#include <utility>

#include "daemon/base/status_macros.h"
#include "daemon/transport/memory/broker.h"
#include "daemon/transport/memory/declarations.h"
#include "daemon/transport/memory/subscription.h"

namespace sidehare {
namespace {

using memory::Destination;

class MemoryTransport final : public Transport {
 public:
  MemoryTransport(EventLoop& loop, const TransportConfig& config,
                  size_t max_stored_bytes, ByteBudget& unsettled)
      : retry_refused_(loop, [this] { RetryRefused(); }),
        broker_(loop, max_stored_bytes,
                /*first_use=*/config.topology.queues().empty() &&
                    config.topology.exchanges().empty(),
                [this] { retry_refused_.Schedule(); }),
        declarations_(broker_),
        context_{loop, broker_, declarations_, unsettled, retry_refused_} {
    declarations_.Maintain(kFileOwner, config.topology);
  }

  void Publish(Publication publication, Done done) override {
    done(broker_.Publish(std::move(publication)));
  }

  std::unique_ptr<Subscription> Subscribe(SubscribeOptions options,
                                          Subscriber& subscriber) override {
    return std::make_unique<memory::MemorySubscription>(
        context_, std::move(options), subscriber);
  }

  void Declare(v1::Topology topology, bool keep, Done done) override {
    absl::Status status = declarations_.Declare(topology);
    if (keep && status.ok()) declarations_.Keep(topology);
    done(std::move(status));
  }

  void Unbind(v1::UnbindRequest request, Done done) override {
    const Destination destination =
        request.has_queue()
            ? Destination{Destination::Kind::kQueue, request.queue()}
            : Destination{Destination::Kind::kExchange, request.exchange()};
    declarations_.ForgetBinding(destination, request.binding());
    broker_.exchanges().Unbind(destination, request.binding());
    done(absl::OkStatus());
  }

  void DeleteExchange(std::string name, bool force, Done done) override {
    absl::Status status = broker_.DeleteExchange(name, force);
    if (status.ok()) declarations_.ForgetExchange(name);
    done(std::move(status));
  }

  void DeleteQueue(std::string name, bool force,
                   DoneWith<uint64_t> done) override {
    absl::StatusOr<uint64_t> deleted = broker_.DeleteQueue(name, force);
    if (deleted.ok()) declarations_.ForgetQueue(name);
    done(std::move(deleted));
  }

  void PurgeQueue(std::string name, DoneWith<uint64_t> done) override {
    done(Purge(name));
  }

  void GetQueue(std::string name, DoneWith<QueueCounts> done) override {
    done(Count(name));
  }

  void Maintain(const std::string& owner, v1::Topology topology) override {
    declarations_.Maintain(owner, topology);
  }

  const v1::Queue* FindQueue(absl::string_view name) const override {
    return declarations_.FindQueue(name);
  }

  UserCheck CheckUser(absl::string_view /*user_id*/) const override {
    return UserCheck::kAccepted;
  }

  void Describe(v1::TransportStatus& status) const override {
    std::vector<std::string> problems = declarations_.Problems();
    for (const auto& [id, subscription] : context_.refused) {
      const absl::Status problem = subscription->TopologyProblem();
      if (!problem.ok()) problems.emplace_back(problem.message());
    }
    status.set_address("in-memory://");
    status.set_state(problems.empty() ? v1::TRANSPORT_STATE_READY
                                      : v1::TRANSPORT_STATE_DECLARING);
    for (std::string& problem : problems) {
      status.add_problems(std::move(problem));
    }
  }

  void Close(Task done) override {
    broker_.Close();
    done();
  }

 private:
  absl::StatusOr<uint64_t> Purge(const std::string& name) {
    ASSIGN_OR_RETURN(const auto queue, broker_.FindQueue(name));
    return queue->Purge();
  }

  absl::StatusOr<QueueCounts> Count(const std::string& name) {
    ASSIGN_OR_RETURN(const auto queue, broker_.FindQueue(name));
    return QueueCounts{queue->size(),
                       static_cast<uint32_t>(queue->consumer_count())};
  }

  void RetryRefused() {
    declarations_.Heal();
    for (const auto& [id, subscription] : context_.refused) {
      subscription->RetrySoon();
    }
  }

  DeferredTask retry_refused_;
  memory::Broker broker_;
  memory::Declarations declarations_;
  memory::SubscriptionContext context_;
};

}  // namespace

std::unique_ptr<Transport> NewMemoryTransport(EventLoop& loop,
                                              const TransportConfig& config,
                                              size_t max_stored_bytes,
                                              ByteBudget& unsettled) {
  return std::make_unique<MemoryTransport>(loop, config, max_stored_bytes,
                                           unsettled);
}

}  // namespace sidehare
