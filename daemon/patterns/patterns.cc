#include "daemon/patterns/patterns.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/bus/consume.h"
#include "daemon/bus/publish.h"
#include "daemon/patterns/envelope.h"
#include "daemon/patterns/headers.h"
#include "daemon/patterns/pattern_dispatcher.h"
#include "daemon/patterns/reply.h"
#include "daemon/patterns/topology.h"

namespace sidehare {
namespace {

constexpr int kMaxNames = 10000;

// The bus knows only that no queue took the message.
absl::Status WithTarget(const absl::Status& status, v1::PatternKind kind,
                        const std::string& target) {
  if (!absl::IsFailedPrecondition(status)) return status;
  return absl::FailedPreconditionError(absl::StrCat(
      "the application ", Quoted(target), " has no ", KindName(kind),
      " queue; check the name, or start its listener once (", status.message(),
      ")"));
}

absl::StatusOr<std::vector<std::string>> ReadNames(
    const v1::ListenRequest& request) {
  if (request.kind() == v1::PATTERN_KIND_UNSPECIFIED ||
      !v1::PatternKind_IsValid(request.kind())) {
    return absl::InvalidArgumentError(
        "`kind` must be EVENT, NOTIFICATION, COMMAND or QUERY");
  }
  if (request.names().empty() || request.names_size() > kMaxNames) {
    return absl::InvalidArgumentError(absl::StrCat(
        "`names` needs 1 to ", kMaxNames, " entries; \"#\" matches any name"));
  }
  for (const std::string& name : request.names()) {
    RETURN_IF_ERROR(ValidateName("an entry of `names`", name));
    if (name.empty() && request.kind() != v1::PATTERN_KIND_COMMAND) {
      return absl::InvalidArgumentError(
          "an entry of `names` is empty, which only raw commands are");
    }
  }
  const absl::btree_set<std::string> distinct(request.names().begin(),
                                              request.names().end());
  return std::vector(distinct.begin(), distinct.end());
}

}  // namespace

Patterns::Patterns(Bus& bus, const ReactiveCommonsConfig& config)
    : context_{bus, *bus.endpoints().at(config.transport), config} {
  context_.endpoint.transport->Maintain(
      "reactive_commons", context_.Normalized(PatternExchanges(config)));
}

absl::StatusOr<v1::PublishRequest> Patterns::Prepare(
    v1::PatternKind kind, const std::string& target,
    v1::Envelope& envelope) const {
  const ReactiveCommonsConfig& config = context_.config;
  ASSIGN_OR_RETURN(v1::Message message,
                   WriteEnvelope(kind, config.app_name, envelope));
  if (kind == v1::PATTERN_KIND_EVENT || kind == v1::PATTERN_KIND_NOTIFICATION) {
    message.set_transient(!config.persistent_events);
    return context_.Addressed(std::move(message), config.domain_events_exchange,
                              envelope.name());
  }
  if (target.empty()) {
    return absl::InvalidArgumentError(
        "`target` is empty; give the receiver's application name");
  }
  const bool query = kind == v1::PATTERN_KIND_QUERY;
  message.set_transient(
      !(query ? config.persistent_queries : config.persistent_commands));
  v1::PublishRequest request =
      context_.Addressed(std::move(message), config.direct_messages_exchange,
                         query ? QueryKey(target) : target);
  request.set_allow_unroutable(false);
  return request;
}

void Patterns::Emit(v1::PatternKind kind, v1::Envelope envelope,
                    const Caller& caller, DoneWith<std::string> done) {
  absl::StatusOr<v1::PublishRequest> publish = Prepare(kind, "", envelope);
  if (!publish.ok()) return done(publish.status());
  Publish(context_.bus, *std::move(publish), caller,
          [id = std::move(*envelope.mutable_id()), done = std::move(done)](
              const absl::StatusOr<std::string>& result) mutable {
            if (!result.ok()) return done(result.status());
            done(std::move(id));
          });
}

void Patterns::SendCommand(v1::SendCommandRequest request, const Caller& caller,
                           DoneWith<std::string> done) {
  constexpr v1::PatternKind kKind = v1::PATTERN_KIND_COMMAND;
  absl::StatusOr<v1::PublishRequest> publish =
      Prepare(kKind, request.target(), *request.mutable_command());
  if (!publish.ok()) return done(publish.status());
  // Our wait queues need nothing of the target, unlike Java's "-delayed" one.
  if (request.has_delay()) *publish->mutable_delay() = request.delay();
  Publish(context_.bus, *std::move(publish), caller,
          [id = request.command().id(), target = request.target(),
           done = std::move(done)](
              const absl::StatusOr<std::string>& result) mutable {
            if (result.ok()) return done(std::move(id));
            done(WithTarget(result.status(), kKind, target));
          });
}

Task Patterns::Query(v1::QueryRequest request, const Caller& caller,
                     DoneWith<v1::QueryResponse> done) {
  constexpr v1::PatternKind kKind = v1::PATTERN_KIND_QUERY;
  absl::StatusOr<v1::PublishRequest> publish =
      Prepare(kKind, request.target(), *request.mutable_query());
  if (!publish.ok()) {
    done(publish.status());
    return [] {};
  }
  const Duration timeout = std::min<Duration>(context_.config.reply_timeout,
                                              caller.deadline - Now());
  SetQueryTimeout(*publish->mutable_message(), timeout);
  return requester().Ask(
      *std::move(publish), caller, timeout,
      [target = request.target(),
       done = std::move(done)](absl::StatusOr<v1::Message> reply) mutable {
        if (!reply.ok()) return done(WithTarget(reply.status(), kKind, target));
        absl::StatusOr<std::string> data = ReadReply(*std::move(reply));
        if (!data.ok()) return done(data.status());
        v1::QueryResponse response;
        response.set_data(*std::move(data));
        done(std::move(response));
      });
}

Requester& Patterns::requester() {
  if (requester_) return *requester_;
  return requester_.emplace(
      context_.bus, context_.endpoint,
      Requester::Scheme{.queue_prefix = ReplyQueuePrefix(context_.config),
                        .complete =
                            [this](v1::Topology& topology) {
                              topology = context_.Normalized(ReplyTopology(
                                  context_.config, topology.queues(0).name()));
                            },
                        .address =
                            [](v1::Message& query, const std::string& queue,
                               const std::string& correlation) {
                              SetReplyAddress(query, {queue, correlation});
                            },
                        .correlation_of =
                            [](const v1::Message& reply) {
                              const std::string* id =
                                  FindTextHeader(reply, kCorrelationHeader);
                              return id == nullptr ? std::string() : *id;
                            }});
}

absl::StatusOr<std::unique_ptr<Consumer>> Patterns::Listen(
    const v1::ListenRequest& request, DeliverySink& sink) {
  if (context_.bus.draining()) return ShuttingDown();
  ASSIGN_OR_RETURN(std::vector<std::string> names, ReadNames(request));
  Consumer::Options options = {
      .queue = PatternQueueName(context_.config, request.kind()),
      .announces_itself = true};
  options.ack_timeout =
      context_.endpoint.config.SettingsFor(options.queue).ack_timeout;
  ASSIGN_OR_RETURN(
      options.prefetch,
      ChoosePrefetch(context_.endpoint, request.prefetch(),
                     context_.config.prefetch, request.concurrency()));
  ASSIGN_OR_RETURN(options.max_response_bytes,
                   ReadMaxResponseBytes(request.max_response_bytes()));
  const std::shared_ptr<PatternDispatcher> dispatcher =
      DispatcherFor(request.kind(), options);
  auto consumer =
      std::make_unique<Consumer>(dispatcher, std::move(options), sink);
  dispatcher->AddListener(*consumer, std::move(names));
  return consumer;
}

std::shared_ptr<PatternDispatcher> Patterns::DispatcherFor(
    v1::PatternKind kind, const Consumer::Options& options) {
  std::shared_ptr<PatternDispatcher> dispatcher = dispatchers_[kind].lock();
  if (dispatcher != nullptr && dispatcher->accepts_consumers()) {
    return dispatcher;
  }
  dispatcher = std::make_shared<PatternDispatcher>(
      context_, kind,
      SubscribeOptions{.prefetch = options.prefetch,
                       .ack_timeout = options.ack_timeout});
  // Each stream may be a process, and every process must hear a notification.
  if (kind != v1::PATTERN_KIND_NOTIFICATION) dispatchers_[kind] = dispatcher;
  return dispatcher;
}

}  // namespace sidehare
