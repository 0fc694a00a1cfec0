#include "daemon/bus/requester.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "daemon/base/ids.h"
#include "daemon/bus/dispatcher.h"
#include "daemon/bus/publish.h"
#include "daemon/model/helper_queues.h"
#include "daemon/wire/properties.h"

namespace sidehare {
namespace {

// What a question costs `max_buffered` while it waits for its reply.
constexpr size_t kQuestionBytes = 1024;
// So that a publish that times out can give its own, better reason.
constexpr Duration kPublishHeadStart = std::chrono::milliseconds(5);

Requester::Scheme AmqpScheme() {
  return {.queue_prefix = kGeneratedQueuePrefix,
          .address =
              [](v1::Message& request, const std::string& queue,
                 const std::string& correlation) {
                request.set_reply_to(queue);
                request.set_correlation_id(correlation);
              },
          .correlation_of =
              [](const v1::Message& reply) { return reply.correlation_id(); }};
}

// Runs a reply through the middleware, as any delivery is.
void Filter(std::shared_ptr<const Chain> chain, const std::string& queue,
            v1::Message reply, DoneWith<v1::Message> done) {
  if (chain->empty()) return done(std::move(reply));
  struct State {
    std::shared_ptr<const Chain> chain;
    v1::Message reply;
    Passage passage = {.direction = Passage::Direction::kDeliver};
  };
  auto state = std::make_shared<State>(std::move(chain), std::move(reply));
  state->passage.queue = queue;
  state->passage.items.push_back({&state->reply});
  state->chain->Run(state->passage, [state, done = std::move(done)]() mutable {
    const absl::Status& verdict = state->passage.items[0].status;
    if (verdict.ok()) return done(std::move(state->reply));
    // Its code would say that the request was never sent.
    done(absl::UnknownError(
        absl::StrCat("the reply was not let through: ", verdict.message())));
  });
}

}  // namespace

Requester::Requester(Bus& bus, Endpoint& endpoint, Scheme scheme)
    : bus_(bus),
      endpoint_(endpoint),
      scheme_(std::move(scheme)),
      timer_(bus.loop()),
      subscription_(endpoint.transport->Subscribe({.no_ack = true}, *this)) {}

Task Requester::Ask(v1::PublishRequest request, Caller caller, Duration timeout,
                    DoneWith<v1::Message> done) {
  const size_t bytes = kQuestionBytes + caller.bytes + request.ByteSizeLong();
  if (!bus_.HasRoom(endpoint_, bytes)) {
    done(absl::ResourceExhaustedError(
        "not sent: waiting calls fill server.max_buffered; try later"));
    return [] {};
  }
  caller.deadline = std::min(caller.deadline, Now() + timeout);
  std::string id = NewUuid();
  deadlines_.emplace(caller.deadline, id);
  Question& question = *(questions_[id] = std::make_unique<Question>());
  question.bus = request.bus();
  question.request = std::move(request);
  question.caller = std::move(caller);
  question.done = std::move(done);
  Charge(question, bytes);
  ArmTimer();
  if (problem_.empty()) Send(id);
  return [this, id = std::move(id)] {
    Fail(id, absl::CancelledError("the caller has gone"));
  };
}

void Requester::Send(const std::string& id) {
  Question& question = *questions_.at(id);
  v1::PublishRequest request = *std::exchange(question.request, std::nullopt);
  scheme_.address(*request.mutable_message(), queue_, id);
  Caller caller = question.caller;
  caller.deadline -= kPublishHeadStart;
  // The publish is charged for the message itself, and must find room.
  Charge(question, 0);
  Publish(bus_, std::move(request), Uncharged(caller),
          [this, id](const absl::StatusOr<std::string>& result) {
            if (!result.ok()) Fail(id, result.status());
          });
  if (const auto open = questions_.find(id); open != questions_.end()) {
    Charge(*open->second, kQuestionBytes + caller.bytes);
  }
}

SubscriptionPlan Requester::Plan(uint64_t connection) {
  if (std::exchange(connection_, connection) != connection) {
    queue_ = absl::StrCat(scheme_.queue_prefix, NewShortId());
  }
  SubscriptionPlan plan = {.queue = queue_};
  v1::Queue& queue = *plan.topology.add_queues();
  queue.set_name(queue_);
  queue.set_exclusive(true);
  scheme_.complete(plan.topology);
  // Nobody else can declare it, whatever `auto_setup` says.
  NormalizeTopology(/*auto_setup=*/true, plan.topology);
  return plan;
}

void Requester::OnLive(const std::string& /*queue*/) {
  problem_.clear();
  for (const auto& [deadline, id] : absl::btree_set(deadlines_)) {
    const auto question = questions_.find(id);
    if (question != questions_.end() && question->second->request) Send(id);
  }
}

void Requester::OnDelivery(Inbound inbound) {
  v1::Message reply;
  absl::Status decoded = DecodeProperties(inbound.content.properties, reply);
  if (inbound.content.body.size() > bus_.config().server.max_message_size) {
    decoded = absl::OutOfRangeError("its body is over server.max_message_size");
  }
  const std::unique_ptr<Question> question =
      Take(scheme_.correlation_of(reply));
  if (question == nullptr) {
    ++endpoint_.counters.late_replies;
    return;
  }
  auto chain = bus_.FindChain(question->bus);
  if (const absl::Status& status = decoded.ok() ? chain.status() : decoded;
      !status.ok()) {
    return question->done(absl::UnknownError(
        absl::StrCat("the reply cannot be delivered: ", status.message())));
  }
  reply.set_body(std::move(inbound.content.body));
  Filter(*std::move(chain), queue_, std::move(reply),
         std::move(question->done));
}

void Requester::OnInterrupted(const absl::Status& why) {
  problem_ = std::string(why.message());
  std::vector<std::pair<std::string, bool>> failed;
  for (const auto& [id, question] : questions_) {
    const bool sent = !question->request;
    if (sent || !absl::IsUnavailable(why)) failed.emplace_back(id, sent);
  }
  for (const auto& [id, sent] : failed) {
    Fail(id, sent ? absl::DeadlineExceededError(absl::StrCat(
                        "no reply can come, since the reply queue was lost (",
                        problem_, "); the request may have been handled"))
                  : why);
  }
}

std::unique_ptr<Requester::Question> Requester::Take(const std::string& id) {
  auto entry = questions_.extract(id);
  if (entry.empty()) return nullptr;
  std::unique_ptr<Question> question = std::move(entry.mapped());
  deadlines_.erase({question->caller.deadline, id});
  Charge(*question, 0);
  return question;
}

void Requester::Fail(const std::string& id, absl::Status status) {
  if (const auto question = Take(id)) question->done(std::move(status));
}

void Requester::Charge(Question& question, size_t bytes) {
  endpoint_.buffered_bytes += bytes;
  endpoint_.buffered_bytes -= std::exchange(question.bytes, bytes);
}

void Requester::ArmTimer() {
  if (deadlines_.empty()) return;
  const TimePoint first = deadlines_.begin()->first;
  if (timer_.pending() && timer_.expiry() <= first) return;
  timer_.At(first, [this] { Expire(); });
}

void Requester::Expire() {
  const TimePoint now = Now();
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    const std::string id = deadlines_.begin()->second;
    Fail(id, questions_.at(id)->request
                 ? absl::UnavailableError(absl::StrCat("not sent: ", problem_))
                 : absl::DeadlineExceededError(
                       "no reply in time; the request may have been handled"));
  }
  ArmTimer();
}

Task Request(Bus& bus, v1::PublishRequest request, const Caller& caller,
             DoneWith<v1::Message> done) {
  const absl::StatusOr<Endpoint*> found =
      bus.EndpointForType(request.transport(), request.message().type());
  if (!found.ok()) {
    done(found.status());
    return [] {};
  }
  Endpoint& endpoint = **found;
  if (endpoint.requester == nullptr) {
    endpoint.requester =
        std::make_unique<Requester>(bus, endpoint, AmqpScheme());
  }
  request.set_transport(endpoint.config.name);
  // The wire needs an id that is unique. The caller gets its own back.
  std::string own_id = request.message().correlation_id();
  return endpoint.requester->Ask(
      std::move(request), caller, endpoint.config.reply_timeout,
      [own_id = std::move(own_id),
       done = std::move(done)](absl::StatusOr<v1::Message> reply) mutable {
        if (reply.ok()) {
          const auto error = reply->headers().find(kReplyErrorHeader);
          if (error != reply->headers().end()) {
            return done(absl::UnknownError(error->second.string_value()));
          }
          if (!own_id.empty()) reply->set_correlation_id(std::move(own_id));
        }
        done(std::move(reply));
      });
}

}  // namespace sidehare
