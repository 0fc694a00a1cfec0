#ifndef SIDEHARE_PATTERNS_H_
#define SIDEHARE_PATTERNS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sidehare/client.h"
#include "sidehare/json.h"

// The four Reactive Commons patterns with typed payloads.
namespace sidehare::client {

// For Client's EmitEvent, EmitNotification and SendCommand.
inline v1::Envelope JsonEnvelope(std::string name, const nlohmann::json& data) {
  v1::Envelope envelope;
  envelope.set_name(std::move(name));
  envelope.set_data(data.dump());
  return envelope;
}

template <typename Answer>
absl::StatusOr<Answer> Query(Client& client, std::string target,
                             std::string resource, const nlohmann::json& data,
                             std::optional<Duration> timeout = std::nullopt) {
  const absl::StatusOr<std::string> reply = client.Query(
      std::move(target), JsonEnvelope(std::move(resource), data), timeout);
  if (!reply.ok()) return reply.status();
  return ParseJson<Answer>(*reply);
}

inline v1::ListenRequest Names(v1::PatternKind kind,
                               const std::vector<std::string>& names) {
  v1::ListenRequest request;
  request.set_kind(kind);
  request.mutable_names()->Add(names.begin(), names.end());
  return request;
}

// For events, notifications and commands. `handler` takes (const T&, const
// v1::Incoming&) and returns as a Handler does. Data that is not a T is parked,
// since no retry would mend it.
template <typename T, typename F>
absl::StatusOr<std::shared_ptr<Subscription>> Listen(Client& client,
                                                     v1::ListenRequest request,
                                                     F handler) {
  return client.Listen(
      std::move(request),
      [handler = std::move(handler)](const v1::Incoming& incoming) mutable {
        const absl::StatusOr<T> data = ParseJson<T>(incoming.envelope().data());
        if (!data.ok()) {
          return Outcome::Park(std::string(data.status().message()));
        }
        return Handler<T>(
            [&](const T& value) { return handler(value, incoming); })(*data);
      });
}

// For queries. `responder` takes (const T&, const v1::Incoming&) and returns
// absl::StatusOr<Answer>, or an Answer.
template <typename T, typename Answer, typename F>
absl::StatusOr<std::shared_ptr<Subscription>> Serve(Client& client,
                                                    v1::ListenRequest request,
                                                    F responder) {
  return client.Serve(
      std::move(request),
      [responder = std::move(responder)](
          const v1::Incoming& incoming) mutable -> absl::StatusOr<v1::Message> {
        const absl::StatusOr<T> data = ParseJson<T>(incoming.envelope().data());
        if (!data.ok()) return data.status();
        const absl::StatusOr<Answer> answer = responder(*data, incoming);
        if (!answer.ok()) return answer.status();
        return JsonMessage(*answer);
      });
}

}  // namespace sidehare::client

#endif  // SIDEHARE_PATTERNS_H_
