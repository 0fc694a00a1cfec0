#include "daemon/transport/memory/broker.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/model/helper_queues.h"

namespace sidehare::memory {
namespace {

bool CanBeDeclared(absl::string_view queue) {
  return !queue.empty() && !absl::StartsWith(queue, "amq.");
}

absl::Status Unroutable(const Message& message) {
  return absl::FailedPreconditionError(
      absl::StrCat("no queue takes routing key ", Quoted(message.keys.front()),
                   " from exchange ", Quoted(message.exchange),
                   "; declare and bind one, or set allow_unroutable"));
}

}  // namespace

Broker::Broker(EventLoop& loop, size_t max_stored_bytes, bool first_use,
               Task on_change)
    : loop_(loop),
      first_use_(first_use),
      on_change_(std::move(on_change)),
      store_(max_stored_bytes) {}

absl::Status Broker::Publish(Publication publication) {
  RETURN_IF_ERROR(CheckOpen());
  RETURN_IF_ERROR(exchanges_.CheckPublishable(publication.exchange));
  ASSIGN_OR_RETURN(RawProperties properties,
                   RawProperties::Parse(publication.content.properties));
  ASSIGN_OR_RETURN(Message message,
                   MakeMessage(std::move(publication.exchange),
                               std::move(publication.routing_key),
                               std::move(publication.content), properties));
  ASSIGN_OR_RETURN(const std::vector<Queue*> queues,
                   Route(message, properties));
  if (queues.empty()) {
    return publication.mandatory ? Unroutable(message) : absl::OkStatus();
  }
  RETURN_IF_ERROR(store_.CheckRoom(message, queues.size()));
  return Enqueue(std::move(message), queues);
}

// The store is not asked: the message only moves, and must not be lost.
bool Broker::Forward(DeadLetter letter, bool all_or_none) {
  std::vector<Queue*> queues =
      Route(letter.message, letter.properties).value_or(std::vector<Queue*>());
  if (all_or_none && queues.empty()) return false;
  std::erase_if(queues, [&](const Queue* queue) {
    return letter.WouldCycleThrough(queue->name());
  });
  if (all_or_none && !std::ranges::all_of(queues, [&](const Queue* queue) {
        return queue->HasRoomFor(letter.message);
      })) {
    return false;
  }
  Enqueue(std::move(letter.message), queues).IgnoreError();
  return true;
}

absl::StatusOr<std::vector<Queue*>> Broker::Route(
    const Message& message, const RawProperties& properties) {
  const std::string& key = message.keys.front();
  // The bus declares a helper queue when a copy comes back unroutable, and a
  // late reply must not bring its caller's queue back.
  if (message.exchange.empty() && !queues_.contains(key) &&
      !IsDaemonsOwn(key)) {
    RETURN_IF_ERROR(MakeOnFirstUse(key));
  }
  std::vector<Queue*> queues;
  for (const std::string& name :
       exchanges_.Route(message.exchange, message.keys, properties)) {
    const auto found = queues_.find(name);
    if (found != queues_.end()) queues.push_back(found->second.get());
  }
  return queues;
}

absl::Status Broker::Enqueue(Message message,
                             const std::vector<Queue*>& queues) {
  const auto shared = std::make_shared<const Message>(std::move(message));
  absl::Status status;
  for (Queue* queue : queues) {
    if (queue->Push(shared, store_.Charge(*shared))) continue;
    status.Update(absl::ResourceExhaustedError(
        absl::StrCat("queue ", Quoted(queue->name()),
                     " is full; consume from it, or raise its limit")));
  }
  return status;
}

absl::Status Broker::MakeOnFirstUse(const std::string& name) {
  if (!first_use_ || closed_ || !CanBeDeclared(name)) return absl::OkStatus();
  if (made_on_first_use_.size() >= kMaxFirstUseQueues) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the in-memory transport has made ", kMaxFirstUseQueues,
                     " queues on first use, and makes no more; declare ",
                     Quoted(name), ", or delete queues that are done with"));
  }
  made_on_first_use_.insert(name);
  queues_[name] = NewWorkQueue(loop_, *this, name, {});
  on_change_();
  return absl::OkStatus();
}

absl::Status Broker::DeclareExchange(const v1::Exchange& definition) {
  const bool existed = exchanges_.Has(definition.name());
  RETURN_IF_ERROR(exchanges_.Declare(definition));
  if (!existed) on_change_();
  return absl::OkStatus();
}

absl::Status Broker::DeleteExchange(const std::string& name, bool force) {
  RETURN_IF_ERROR(exchanges_.Delete(name, force));
  on_change_();
  return absl::OkStatus();
}

absl::Status Broker::DeclareQueue(const v1::Queue& definition) {
  RETURN_IF_ERROR(CheckOpen());
  const std::string& name = definition.name();
  if (!definition.auto_setup()) return FindQueue(name).status();
  if (name.empty()) return absl::InvalidArgumentError("a queue needs a name");
  ASSIGN_OR_RETURN(QueueRules rules, QueueRules::From(definition));
  const bool stream = rules.type == QueueType::kStream;
  std::shared_ptr<Queue>& queue = queues_[name];
  if (queue == nullptr) {
    queue = (stream ? NewStreamQueue : NewWorkQueue)(loop_, *this, name,
                                                     std::move(rules));
    on_change_();
    return absl::OkStatus();
  }
  const bool adopted = !stream && made_on_first_use_.erase(name) > 0;
  if (const char* what = queue->rules().Difference(rules); what && !adopted) {
    return Conflict("queue", name, what);
  }
  queue->Redeclare(std::move(rules));
  return absl::OkStatus();
}

absl::Status Broker::Bind(const Destination& destination,
                          const v1::Binding& binding) {
  if (destination.kind == Destination::Kind::kQueue) {
    RETURN_IF_ERROR(FindQueue(destination.name).status());
  }
  return exchanges_.Bind(destination, binding);
}

absl::StatusOr<std::shared_ptr<Queue>> Broker::FindQueue(
    const std::string& name) {
  RETURN_IF_ERROR(CheckOpen());
  const auto found = queues_.find(name);
  if (found != queues_.end()) return found->second;
  return absl::NotFoundError(
      absl::StrCat("no queue ", Quoted(name),
                   " in the in-memory transport; declare it first"));
}

absl::StatusOr<std::shared_ptr<Queue>> Broker::FindOrMakeQueue(
    const std::string& name) {
  if (!queues_.contains(name)) RETURN_IF_ERROR(MakeOnFirstUse(name));
  return FindQueue(name);
}

absl::StatusOr<uint64_t> Broker::DeleteQueue(const std::string& name,
                                             bool force) {
  const auto found = queues_.find(name);
  if (found == queues_.end()) return 0;
  const uint64_t messages = found->second->size();
  if (!force && (messages > 0 || found->second->consumer_count() > 0)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "queue ", Quoted(name), messages > 0 ? " is not empty" : " is in use",
        "; force it to delete it all the same"));
  }
  Remove(name);
  return messages;
}

void Broker::Remove(const std::string& queue) {
  // `queue` may belong to the queue, which lives until this returns.
  const auto removed = queues_.extract(queue);
  if (removed.empty()) return;
  made_on_first_use_.erase(queue);
  removed.mapped()->OnDeleted();
  exchanges_.UnbindAll({Destination::Kind::kQueue, queue});
  on_change_();
}

void Broker::Close() {
  closed_ = true;
  for (const auto& [name, queue] : std::exchange(queues_, {})) {
    queue->OnDeleted();
  }
}

absl::Status Broker::CheckOpen() const {
  return closed_ ? absl::UnavailableError("the in-memory transport is closed")
                 : absl::OkStatus();
}

}  // namespace sidehare::memory
