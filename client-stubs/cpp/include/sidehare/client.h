#ifndef SIDEHARE_CLIENT_H_
#define SIDEHARE_CLIENT_H_

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "sidehare/consumer.h"
#include "sidehare/message.h"
#include "sidehare/options.h"
#include "sidehare/v1/admin.pb.h"
#include "sidehare/v1/messaging.pb.h"
#include "sidehare/v1/patterns.pb.h"

namespace grpc {
class Channel;
class ClientContext;
}  // namespace grpc

namespace sidehare::client {

// A connection to the daemon, which outlives the daemon's restarts. One serves
// a whole process: it is thread-safe. The .proto files say what each request's
// fields and each status code mean.
class Client {
 public:
  // The message's id, or why it was not published.
  using Published = absl::StatusOr<std::string>;
  // An error or an exception reaches the caller as UNKNOWN, with its text.
  template <typename D>
  using Responder = std::function<absl::StatusOr<v1::Message>(const D&)>;

  // Waits up to `connect_timeout` for the daemon, but not for its broker.
  static absl::StatusOr<std::unique_ptr<Client>> Connect(Options options = {});

  // Closes.
  ~Client();

  // Stops every consumer, waits for running handlers and then for unconfirmed
  // publishes. Later publishes and consumers fail with FAILED_PRECONDITION.
  // Not for a handler or a publish's callback to call.
  void Close();

  // Publishing. All of these share one stream, keep their order, and block
  // while the buffer is full. What is unconfirmed when the daemon restarts is
  // sent again with the same id. After `publish_timeout` a message fails with
  // UNAVAILABLE if it was never sent, else with DEADLINE_EXCEEDED.

  // Returns once the broker has confirmed.
  Published Publish(v1::PublishRequest request);
  [[nodiscard]] std::future<Published> PublishAsync(v1::PublishRequest request);
  // `done` runs once, on the client's thread or before this returns. It must
  // not throw, nor wait for another publish.
  void PublishAsync(v1::PublishRequest request,
                    std::function<void(Published)> done);
  // One result for each request.
  [[nodiscard]] std::vector<Published> PublishMany(
      std::vector<v1::PublishRequest> requests);
  // Waits until every publish so far has its outcome.
  void Flush();

  // Consuming. These return once the consumer is live or refused. While the
  // broker is away they return after `connect_timeout`, and it starts later.
  // The consumer lasts as long as the result is kept.

  // Runs `handler` on `request.concurrency()` threads: by default on one, in
  // the queue's order.
  absl::StatusOr<std::shared_ptr<Subscription>> Consume(
      v1::ConsumeRequest request, Handler<v1::Delivery> handler);
  absl::StatusOr<std::shared_ptr<Receiver<v1::Delivery>>> Consume(
      v1::ConsumeRequest request);

  // Request and reply. Without `timeout`, the daemon's `reply_timeout` holds. A
  // request that a restart of the daemon cuts off may be sent again.
  absl::StatusOr<v1::Message> Request(
      v1::PublishRequest request,
      std::optional<Duration> timeout = std::nullopt);
  absl::StatusOr<std::shared_ptr<Subscription>> Serve(
      v1::ConsumeRequest request, Responder<v1::Delivery> responder);

  // Reactive Commons, with JSON as text. sidehare/patterns.h has typed forms.
  Published EmitEvent(v1::Envelope event);
  Published EmitNotification(v1::Envelope notification);
  Published SendCommand(std::string target, v1::Envelope command,
                        std::optional<Duration> delay = std::nullopt);
  absl::StatusOr<std::string> Query(
      std::string target, v1::Envelope query,
      std::optional<Duration> timeout = std::nullopt);
  absl::StatusOr<std::shared_ptr<Subscription>> Listen(
      v1::ListenRequest request, Handler<v1::Incoming> handler);
  absl::StatusOr<std::shared_ptr<Receiver<v1::Incoming>>> Listen(
      v1::ListenRequest request);
  absl::StatusOr<std::shared_ptr<Subscription>> Serve(
      v1::ListenRequest request, Responder<v1::Incoming> responder);

  // Declares now and after each restart of the daemon, until one of the next
  // three calls takes it back.
  absl::StatusOr<v1::DeclareResponse> Declare(v1::DeclareRequest request);
  absl::Status Unbind(const v1::UnbindRequest& request);
  absl::Status DeleteExchange(const v1::DeleteExchangeRequest& request);
  absl::StatusOr<v1::DeleteQueueResponse> DeleteQueue(
      const v1::DeleteQueueRequest& request);

  absl::StatusOr<v1::GetStatusResponse> GetStatus();

  // For the other calls, through the stubs of sidehare/admin.h. The context
  // carries the token.
  std::shared_ptr<grpc::Channel> channel() const;
  std::unique_ptr<grpc::ClientContext> NewContext() const;

 private:
  struct Parts;

  explicit Client(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace sidehare::client

#endif  // SIDEHARE_CLIENT_H_
