#include "daemon/transport/amqp/topology_calls.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"
#include "daemon/transport/amqp/methods.h"

namespace sidehare::amqp {
namespace {

DoneWith<QueueCounts> StatusTo(Done done) {
  return [done = std::move(done)](
             const absl::StatusOr<QueueCounts>& result) mutable {
    done(result.status());
  };
}

DoneWith<QueueCounts> MessagesTo(DoneWith<uint64_t> done) {
  return [done = std::move(done)](
             const absl::StatusOr<QueueCounts>& result) mutable {
    if (!result.ok()) return done(result.status());
    done(result->messages);
  };
}

// With no type given, a durable queue has the virtual host's default.
bool MayMakeReplicatedQueue(const Declaration& what) {
  if (what.queue == nullptr || what.binding != nullptr || !what.auto_setup()) {
    return false;
  }
  const v1::Queue& queue = *what.queue;
  return queue.type() == "quorum" || queue.type() == "stream" ||
         (queue.type().empty() && queue.durable() && !queue.exclusive() &&
          !queue.auto_delete());
}

Method MethodFor(const Declaration& what) {
  if (what.binding != nullptr) {
    return what.queue != nullptr ? BindQueue(what.name(), *what.binding)
                                 : BindExchange(what.name(), *what.binding);
  }
  return what.queue != nullptr ? DeclareQueue(*what.queue)
                               : DeclareExchange(*what.exchange);
}

}  // namespace

bool Declaration::auto_setup() const {
  return queue != nullptr ? queue->auto_setup() : exchange->auto_setup();
}

std::string Declaration::ToString() const {
  std::string subject =
      absl::StrCat(queue != nullptr ? "queue " : "exchange ", Quoted(name()));
  if (binding == nullptr) return subject;
  return absl::StrCat("binding of ", subject, " to exchange ",
                      Quoted(binding->exchange()), " with key ",
                      Quoted(binding->key()));
}

std::vector<Declaration> ListDeclarations(const v1::Topology& topology) {
  std::vector<Declaration> list;
  for (const v1::Exchange& exchange : topology.exchanges()) {
    list.push_back({.exchange = &exchange});
  }
  for (const v1::Queue& queue : topology.queues()) {
    list.push_back({.queue = &queue});
  }
  for (size_t i = 0, destinations = list.size(); i < destinations; ++i) {
    Declaration bound = list[i];
    if (!bound.auto_setup()) continue;
    for (const v1::Binding& binding : bound.queue != nullptr
                                          ? bound.queue->bindings()
                                          : bound.exchange->bindings()) {
      bound.binding = &binding;
      list.push_back(bound);
    }
  }
  return list;
}

TopologyCalls::TopologyCalls(
    EventLoop& loop, const TransportConfig& config, const Connector& connector,
    v1::Queue scratch, absl::AnyInvocable<void(const std::string&)> on_missing)
    : shared_(loop, config, connector, CallQueue::Via::kOwnConnection),
      exclusive_(loop, config, connector, CallQueue::Via::kConsumingConnection),
      scratch_(std::move(scratch)),
      on_missing_(std::move(on_missing)) {}

void TopologyCalls::OnUp() {
  shared_.OnUp();
  exclusive_.OnUp();
}

void TopologyCalls::OnDown() {
  shared_.OnDown();
  exclusive_.OnDown();
}

void TopologyCalls::Declare(const Declaration& declaration,
                            bool settle_for_existing, Done done) {
  if (!MayMakeReplicatedQueue(declaration)) {
    return DeclareOrCheck(declaration, settle_for_existing, std::move(done));
  }
  // A declaration's answer does not say whether the queue is new.
  Call(false, declaration.ToString(), CheckQueue(declaration.name()),
       [this, queue = *declaration.queue, settle_for_existing,
        done =
            std::move(done)](const absl::StatusOr<QueueCounts>& found) mutable {
         const absl::Status& status = found.status();
         if (absl::IsUnavailable(status)) return done(status);
         if (absl::IsNotFound(status)) on_missing_(queue.name());
         // A user who may not ask cannot rule it out.
         if (!status.ok() && queue.type() != "stream") {
           // One that a killed daemon has left must go now. Made again just
           // after its deletion, it would not have the directory written.
           if (new_types_.empty()) DeleteScratch();
           new_types_.insert(queue.type());
         }
         DeclareOrCheck({.queue = &queue}, settle_for_existing,
                        std::move(done));
       });
}

void TopologyCalls::DeleteScratch() {
  shared_.Call(amqp::DeleteQueue(scratch_.name()),
               [](const absl::StatusOr<QueueCounts>&) {});
}

// Making another quorum queue writes the directory at once.
void TopologyCalls::SecureNewQueues(Task done) {
  if (new_types_.empty()) return done();
  v1::Queue scratch = scratch_;
  if (!std::exchange(new_types_, {}).contains(scratch.type())) {
    // It is then a quorum queue only if the new ones are.
    scratch.clear_type();
    scratch.clear_arguments();
  }
  shared_.Call(DeclareQueue(scratch),
               [this, type = scratch.type(), done = std::move(done)](
                   const absl::StatusOr<QueueCounts>& made) mutable {
                 if (absl::IsUnavailable(made.status()))
                   new_types_.insert(type);
                 done();
               });
  DeleteScratch();
}

void TopologyCalls::DeclareOrCheck(const Declaration& declaration,
                                   bool settle_for_existing, Done done) {
  const bool exclusive =
      declaration.queue != nullptr && declaration.queue->exclusive();
  // `if_missing` is reported in place of NOT_FOUND, unless it is OK.
  auto check = [this, exclusive, subject = declaration.ToString(),
                method = declaration.queue != nullptr
                             ? CheckQueue(declaration.name())
                             : CheckExchange(declaration.name())](
                   absl::Status if_missing, Done checked) {
    Call(exclusive, subject, method,
         [if_missing = std::move(if_missing), checked = std::move(checked)](
             const absl::StatusOr<QueueCounts>& result) mutable {
           absl::Status status = result.status();
           // Some brokers won't tell a restricted user: unknown, so go on.
           if (absl::IsPermissionDenied(status)) status = absl::OkStatus();
           if (absl::IsNotFound(status) && !if_missing.ok())
             status = if_missing;
           checked(std::move(status));
         });
  };
  if (!declaration.auto_setup()) return check({}, std::move(done));
  Call(exclusive, declaration.ToString(), MethodFor(declaration),
       [may_check = settle_for_existing && declaration.binding == nullptr,
        check = std::move(check), done = std::move(done)](
           const absl::StatusOr<QueueCounts>& result) mutable {
         if (may_check && absl::IsPermissionDenied(result.status())) {
           return check(result.status(), std::move(done));
         }
         done(result.status());
       });
}

void TopologyCalls::Unbind(const v1::UnbindRequest& request, bool exclusive,
                           Done done) {
  Call(exclusive, "unbind",
       request.has_queue()
           ? UnbindQueue(request.queue(), request.binding())
           : UnbindExchange(request.exchange(), request.binding()),
       StatusTo(std::move(done)));
}

void TopologyCalls::DeleteExchange(const std::string& name, bool force,
                                   Done done) {
  Call(false, absl::StrCat("delete exchange ", Quoted(name)),
       amqp::DeleteExchange(name, force), StatusTo(std::move(done)));
}

// Quorum queues and streams refuse AMQP's if-empty and if-unused, so the
// counts are read first.
void TopologyCalls::DeleteQueue(const std::string& name, bool exclusive,
                                bool force, DoneWith<uint64_t> done) {
  const std::string subject = absl::StrCat("delete queue ", Quoted(name));
  if (force) {
    return Call(exclusive, subject, amqp::DeleteQueue(name),
                MessagesTo(std::move(done)));
  }
  Call(exclusive, subject, CheckQueue(name),
       [this, name, exclusive, subject, done = std::move(done)](
           const absl::StatusOr<QueueCounts>& counts) mutable {
         // As with AMQP's own delete, what is gone already is no error.
         if (absl::IsNotFound(counts.status())) return done(0);
         if (!counts.ok()) return done(counts.status());
         if (counts->messages > 0 || counts->consumers > 0) {
           return done(absl::FailedPreconditionError(absl::StrCat(
               subject, ": it is ",
               counts->messages > 0 ? "not empty" : "in use", ", with ",
               counts->messages, " messages and ", counts->consumers,
               " consumers; use force to delete it all the same")));
         }
         DeleteQueue(name, exclusive, /*force=*/true, std::move(done));
       });
}

void TopologyCalls::PurgeQueue(const std::string& name, bool exclusive,
                               DoneWith<uint64_t> done) {
  Call(exclusive, absl::StrCat("purge queue ", Quoted(name)),
       amqp::PurgeQueue(name), MessagesTo(std::move(done)));
}

void TopologyCalls::GetQueue(const std::string& name, bool exclusive,
                             DoneWith<QueueCounts> done) {
  Call(exclusive, absl::StrCat("queue ", Quoted(name)), CheckQueue(name),
       std::move(done));
}

void TopologyCalls::Call(bool exclusive, std::string subject, Method method,
                         DoneWith<QueueCounts> done) {
  (exclusive ? exclusive_ : shared_)
      .Call(std::move(method),
            [subject = std::move(subject), done = std::move(done)](
                const absl::StatusOr<QueueCounts>& result) mutable {
              if (result.ok()) return done(result);
              done(absl::Status(
                  result.status().code(),
                  absl::StrCat(subject, ": ", result.status().message())));
            });
}

}  // namespace sidehare::amqp
