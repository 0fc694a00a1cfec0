#ifndef SIDEHARE_DAEMON_PATTERNS_PATTERNS_H_
#define SIDEHARE_DAEMON_PATTERNS_PATTERNS_H_

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "daemon/bus/consumer.h"
#include "daemon/bus/requester.h"
#include "daemon/patterns/context.h"
#include "sidehare/v1/patterns.pb.h"

namespace sidehare {

class PatternDispatcher;

// The calls of PatternService, for one application. Belongs to the event loop,
// and must outlive its calls. Each `done` may run before the call returns.
class Patterns {
 public:
  Patterns(Bus& bus, const ReactiveCommonsConfig& config);

  // An event or a notification. This and SendCommand are done with its id.
  void Emit(v1::PatternKind kind, v1::Envelope envelope, const Caller& caller,
            DoneWith<std::string> done);
  void SendCommand(v1::SendCommandRequest request, const Caller& caller,
                   DoneWith<std::string> done);
  // Returns a task that abandons the call, for a caller that has gone.
  Task Query(v1::QueryRequest request, const Caller& caller,
             DoneWith<v1::QueryResponse> done);

  // The sink finds an Incoming, without its id, in each Work's `own_view`.
  absl::StatusOr<std::unique_ptr<Consumer>> Listen(
      const v1::ListenRequest& request, DeliverySink& sink);

 private:
  // Leaves the id in `envelope`. Events and notifications have no `target`.
  absl::StatusOr<v1::PublishRequest> Prepare(v1::PatternKind kind,
                                             const std::string& target,
                                             v1::Envelope& envelope) const;
  Requester& requester();
  std::shared_ptr<PatternDispatcher> DispatcherFor(
      v1::PatternKind kind, const Consumer::Options& options);

  const PatternContext context_;
  // Made by the first query.
  std::optional<Requester> requester_;
  std::map<v1::PatternKind, std::weak_ptr<PatternDispatcher>> dispatchers_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_PATTERNS_PATTERNS_H_
