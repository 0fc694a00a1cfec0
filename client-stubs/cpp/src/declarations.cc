#include "src/declarations.h"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <utility>

#include "src/connection.h"

namespace sidehare::client {
namespace {

using Admin = v1::AdminService::Stub;
using google::protobuf::util::MessageDifferencer;

template <typename T, typename Predicate>
void EraseIf(google::protobuf::RepeatedPtrField<T>* items, Predicate matches) {
  items->erase(std::remove_if(items->begin(), items->end(), matches),
               items->end());
}

// `matches` takes the exchange or queue that is fed, and one of its bindings.
template <typename T, typename Predicate>
void EraseBindings(google::protobuf::RepeatedPtrField<T>* destinations,
                   Predicate matches) {
  for (T& destination : *destinations) {
    EraseIf(destination.mutable_bindings(), [&](const v1::Binding& binding) {
      return matches(destination, binding);
    });
  }
}

}  // namespace

Declarations::Declarations(std::shared_ptr<Connection> connection)
    : connection_(std::move(connection)) {}

Declarations::~Declarations() {
  closing_ = true;
  if (watcher_.joinable()) watcher_.join();
}

absl::StatusOr<v1::DeclareResponse> Declarations::Declare(
    v1::DeclareRequest request) {
  auto response = connection_->Call(connection_->admin(), &Admin::Declare,
                                    request, std::nullopt);
  if (!response.ok()) return response;
  // A generated name must stay the one that the caller now knows.
  auto& queues = *request.mutable_topology()->mutable_queues();
  for (int i = 0; i < std::min(queues.size(), response->queue_names_size());
       ++i) {
    queues[i].set_name(response->queue_names(i));
  }

  const std::lock_guard lock(mutex_);
  if (std::ranges::none_of(declared_, [&](const v1::DeclareRequest& known) {
        return MessageDifferencer::Equals(known, request);
      })) {
    declared_.push_back(std::move(request));
  }
  if (!watcher_.joinable()) watcher_ = std::thread([this] { Watch(); });
  return response;
}

absl::Status Declarations::Unbind(const v1::UnbindRequest& request) {
  const auto response = connection_->Call(connection_->admin(), &Admin::Unbind,
                                          request, std::nullopt);
  if (!response.ok()) return response.status();
  const auto into = [&](const std::string& name) {
    return [&](const auto& destination, const v1::Binding& binding) {
      return destination.name() == name &&
             MessageDifferencer::Equals(binding, request.binding());
    };
  };
  Edit(request.transport(), [&](v1::Topology& topology) {
    EraseBindings(topology.mutable_queues(), into(request.queue()));
    EraseBindings(topology.mutable_exchanges(), into(request.exchange()));
  });
  return absl::OkStatus();
}

absl::Status Declarations::DeleteExchange(
    const v1::DeleteExchangeRequest& request) {
  const auto response = connection_->Call(
      connection_->admin(), &Admin::DeleteExchange, request, std::nullopt);
  if (!response.ok()) return response.status();
  const auto from_it = [&](const auto&, const v1::Binding& binding) {
    return binding.exchange() == request.exchange();
  };
  Edit(request.transport(), [&](v1::Topology& topology) {
    EraseIf(topology.mutable_exchanges(), [&](const v1::Exchange& exchange) {
      return exchange.name() == request.exchange();
    });
    EraseBindings(topology.mutable_queues(), from_it);
    EraseBindings(topology.mutable_exchanges(), from_it);
  });
  return absl::OkStatus();
}

absl::StatusOr<v1::DeleteQueueResponse> Declarations::DeleteQueue(
    const v1::DeleteQueueRequest& request) {
  auto response = connection_->Call(connection_->admin(), &Admin::DeleteQueue,
                                    request, std::nullopt);
  if (!response.ok()) return response;
  Edit(request.transport(), [&](v1::Topology& topology) {
    EraseIf(topology.mutable_queues(), [&](const v1::Queue& queue) {
      return queue.name() == request.queue();
    });
  });
  return response;
}

void Declarations::Edit(const std::string& transport,
                        const std::function<void(v1::Topology&)>& edit) {
  const std::lock_guard lock(mutex_);
  for (v1::DeclareRequest& request : declared_) {
    // Only the daemon knows which transport an empty name means.
    if (transport.empty() || request.transport().empty() ||
        request.transport() == transport) {
      edit(*request.mutable_topology());
    }
  }
  std::erase_if(declared_, [](const v1::DeclareRequest& request) {
    return request.topology().exchanges().empty() &&
           request.topology().queues().empty();
  });
}

bool Declarations::Restore(uint64_t lost_epoch) {
  if (!connection_->WaitUntilConnected(kRetryPause)) return false;
  const std::lock_guard lock(mutex_);
  if (epoch_ != lost_epoch) return true;
  for (const v1::DeclareRequest& request : declared_) {
    v1::DeclareResponse response;
    const absl::Status status = FromGrpc(connection_->admin().Declare(
        connection_->NewContext(kCallTimeout).get(), request, &response));
    if (DaemonWentAway(status) || absl::IsDeadlineExceeded(status)) {
      return false;
    }
    if (!status.ok()) {
      connection_->Log("cannot repeat a declaration", status.message());
    }
  }
  ++epoch_;
  return true;
}

void Declarations::Watch() {
  while (!closing_) {
    const uint64_t watched = epoch_;
    if (!connection_->channel()->WaitForStateChange(
            GRPC_CHANNEL_READY,
            std::chrono::system_clock::now() + 2 * kRetryPause)) {
      continue;
    }
    while (!closing_ && !Restore(watched)) {
      std::this_thread::sleep_for(kRetryPause);
    }
  }
}

}  // namespace sidehare::client
