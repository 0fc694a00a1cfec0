#include "daemon/bus/consume.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/ids.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/bus/publish.h"
#include "daemon/bus/stamp.h"
#include "daemon/model/helper_queues.h"

namespace sidehare {
namespace {

constexpr Duration kMaxNackWait = std::chrono::seconds(2);

// For one Consume stream.
class QueueDispatcher : public Dispatcher {
 public:
  QueueDispatcher(Bus& bus, Endpoint& endpoint, SubscribeOptions options,
                  v1::ConsumeRequest request)
      : Dispatcher(bus, endpoint, std::move(options), request.bus()),
        request_(std::move(request)) {}

 private:
  SubscriptionPlan Plan(uint64_t connection) override {
    if (std::exchange(connection_, connection) != connection) {
      suffix_ = NewShortId();
    }
    SubscriptionPlan plan = {request_.queue(), request_.declare()};
    int nameless = 0;
    for (v1::Queue& queue : *plan.topology.mutable_queues()) {
      if (!queue.name().empty()) continue;
      queue.set_name(absl::StrCat(kGeneratedQueuePrefix, suffix_));
      if (++nameless > 1) absl::StrAppend(queue.mutable_name(), ".", nameless);
    }
    if (plan.queue.empty()) plan.queue = plan.topology.queues(0).name();
    return plan;
  }

  const v1::ConsumeRequest request_;
  std::optional<uint64_t> connection_;
  std::string suffix_;
};

absl::Status CheckConsumeRequest(const Endpoint& endpoint,
                                 v1::ConsumeRequest& request) {
  RETURN_IF_ERROR(ValidateName("queue name", request.queue()));
  RETURN_IF_ERROR(ValidateName("consumer_tag", request.consumer_tag()));
  RETURN_IF_ERROR(ValidateArguments(request.arguments()));
  if (endpoint.is_sync() &&
      (request.declare().ByteSizeLong() > 0 || !request.arguments().empty())) {
    return absl::InvalidArgumentError(
        "the sync transport has no topology and no consumer arguments");
  }
  NormalizeTopology(endpoint.config.auto_setup, *request.mutable_declare());
  return ValidateTopology(request.declare());
}

Consumer* FindConsumer(Bus& bus, const std::string& id) {
  const auto found = bus.consumers().find(id);
  return found == bus.consumers().end() ? nullptr : found->second;
}

absl::StatusOr<Failure> ReadFailure(const v1::NackRequest& request) {
  if (!v1::NackAction_IsValid(request.action())) {
    return absl::InvalidArgumentError("unknown nack action");
  }
  Failure failure = {request.action(), request.reason()};
  if (failure.action == v1::NACK_ACTION_UNSPECIFIED) {
    failure.action = v1::NACK_ACTION_RETRY;
  }
  if (request.has_delay()) {
    ASSIGN_OR_RETURN(failure.delay, ReadDuration("delay", request.delay()));
    if (failure.action != v1::NACK_ACTION_RETRY) {
      return absl::InvalidArgumentError("a nack's delay is only for RETRY");
    }
  }
  // Each delivery's stamp gets a copy.
  failure.reason = std::string(CutUtf8(failure.reason, kMaxReasonBytes));
  return failure;
}

}  // namespace

absl::StatusOr<uint32_t> ChoosePrefetch(const Endpoint& endpoint,
                                        uint32_t requested, uint32_t configured,
                                        uint32_t concurrency) {
  if (requested > kMaxPrefetch) {
    return absl::InvalidArgumentError(
        absl::StrCat("prefetch must be at most ", kMaxPrefetch));
  }
  uint32_t prefetch = kDefaultPrefetch;
  for (const uint32_t choice : {concurrency, configured, requested}) {
    if (choice != 0) prefetch = choice;
  }
  const uint32_t pool = endpoint.config.consumer_pool_size;
  return std::min({prefetch, kMaxPrefetch, pool == 0 ? prefetch : pool});
}

absl::StatusOr<std::unique_ptr<Consumer>> OpenConsumer(
    Bus& bus, v1::ConsumeRequest request, DeliverySink& sink) {
  if (bus.draining()) return ShuttingDown();
  if (request.queue().empty()) {
    if (request.declare().queues_size() != 1) {
      return absl::InvalidArgumentError(
          "name a queue, or give exactly one in `declare`");
    }
    request.set_queue(request.declare().queues(0).name());
  }
  ASSIGN_OR_RETURN(Endpoint* const endpoint,
                   bus.EndpointForQueue(request.transport(), request.queue()));
  RETURN_IF_ERROR(bus.FindChain(request.bus()).status());
  RETURN_IF_ERROR(CheckConsumeRequest(*endpoint, request));

  const QueueSettings& settings = endpoint->config.SettingsFor(request.queue());
  Consumer::Options options = {.queue = request.queue(),
                               .auto_ack = request.auto_ack(),
                               .ack_timeout = settings.ack_timeout};
  ASSIGN_OR_RETURN(options.prefetch,
                   ChoosePrefetch(*endpoint, request.prefetch(),
                                  settings.prefetch, request.concurrency()));
  ASSIGN_OR_RETURN(options.max_response_bytes,
                   ReadMaxResponseBytes(request.max_response_bytes()));
  if (request.has_ack_timeout()) {
    ASSIGN_OR_RETURN(options.ack_timeout,
                     ReadDuration("ack_timeout", request.ack_timeout()));
    if (options.ack_timeout < std::chrono::milliseconds(1)) {
      return absl::InvalidArgumentError("ack_timeout must be at least 1ms");
    }
  }
  SubscribeOptions subscribe = {.prefetch = options.prefetch,
                                .exclusive = request.exclusive(),
                                .consumer_tag = request.consumer_tag(),
                                .arguments = request.arguments(),
                                .ack_timeout = options.ack_timeout};
  return std::make_unique<Consumer>(
      std::make_shared<QueueDispatcher>(bus, *endpoint, std::move(subscribe),
                                        std::move(request)),
      std::move(options), sink);
}

v1::AckResponse Ack(Bus& bus, const v1::AckRequest& request) {
  v1::AckResponse response;
  Consumer* const consumer = FindConsumer(bus, request.consumer_id());
  for (const uint64_t id : request.delivery_ids()) {
    if (WorkPtr work = consumer != nullptr ? consumer->Take(id) : nullptr) {
      consumer->dispatcher().settler().Ack(std::move(work));
    } else {
      response.add_stale_ids(id);
    }
  }
  return response;
}

void Nack(Bus& bus, const v1::NackRequest& request,
          DoneWith<v1::NackResponse> done) {
  const absl::StatusOr<Failure> failure = ReadFailure(request);
  if (!failure.ok()) return done(failure.status());
  Consumer* const consumer = FindConsumer(bus, request.consumer_id());
  if (consumer != nullptr &&
      consumer->dispatcher().subscription().reads_stream()) {
    return done(absl::FailedPreconditionError(
        "a stream queue cannot take a message back; ack it, and consume from "
        "its offset to read it again"));
  }

  struct Answer {
    explicit Answer(EventLoop& loop) : patience(loop) {}
    void Give() {
      if (done != nullptr) std::exchange(done, nullptr)(std::move(response));
    }

    v1::NackResponse response;
    DoneWith<v1::NackResponse> done;
    Timer patience;
  };
  auto answer = std::make_unique<Answer>(bus.loop());
  Answer& pending = *answer;
  pending.done = std::move(done);
  pending.patience.After(kMaxNackWait, [&pending] { pending.Give(); });
  const auto receipt = std::make_shared<Finally>(
      [answer = std::move(answer)] { answer->Give(); });
  for (const uint64_t id : request.delivery_ids()) {
    if (WorkPtr work = consumer != nullptr ? consumer->Take(id) : nullptr) {
      consumer->dispatcher().Fail(std::move(work), *failure, receipt);
    } else {
      pending.response.add_stale_ids(id);
    }
  }
}

void Reply(Bus& bus, v1::ReplyRequest request, const Caller& caller,
           DoneWith<v1::ReplyResponse> done) {
  Consumer* const consumer = FindConsumer(bus, request.consumer_id());
  Work* const work =
      consumer != nullptr ? consumer->Find(request.delivery_id()) : nullptr;
  if (work == nullptr || work->answering) {
    v1::ReplyResponse response;
    response.set_stale(true);
    return done(std::move(response));
  }
  consumer->dispatcher().Answer(
      *consumer, *work, std::move(request), caller,
      [done = std::move(done)](const absl::Status& status) mutable {
        if (!status.ok()) return done(status);
        done(v1::ReplyResponse());
      });
}

void ReplyBatch(Bus& bus, v1::ReplyBatchRequest request, const Caller& caller,
                DoneWith<v1::ReplyBatchResponse> done) {
  auto response = std::make_unique<v1::ReplyBatchResponse>();
  v1::ReplyBatchResponse& outcomes = *response;
  const auto all_done = std::make_shared<Finally>(
      [response = std::move(response), done = std::move(done)]() mutable {
        done(std::move(*response));
      });
  for (int i = 0; i < request.replies_size(); ++i) {
    Reply(bus, std::move(*request.mutable_replies(i)), Uncharged(caller),
          [&outcomes, i,
           all_done](const absl::StatusOr<v1::ReplyResponse>& result) {
            if (!result.ok()) {
              AddFailure(i, result.status(), *outcomes.mutable_failures());
            } else if (result->stale()) {
              outcomes.add_stale(i);
            }
          });
  }
}

void StopConsumer(Bus& bus, const std::string& consumer_id) {
  if (Consumer* const consumer = FindConsumer(bus, consumer_id)) {
    consumer->Stop(absl::OkStatus());
  }
}

}  // namespace sidehare
