#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_CHANNEL_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_CHANNEL_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "daemon/transport/amqp/connection.h"
#include "daemon/transport/amqp/frames.h"
#include "daemon/transport/transport.h"

namespace sidehare::amqp {

// One AMQP channel, usable from the moment it is made: nothing waits for the
// broker to open it. Destroying it closes it.
class Channel {
 public:
  // Any of these but Admit may destroy the channel. The loss of the whole
  // connection is not reported here.
  class Listener {
   public:
    virtual ~Listener() = default;

    // By the broker. Calls that were waiting get no reply.
    virtual void OnChannelClosed(absl::Status why) = 0;
    virtual void OnConfirm(uint64_t /*sequence*/, bool /*multiple*/,
                           bool /*accepted*/) {}
    virtual void OnConsumerCancelled() {}
    // A delivery's or a return's body follows. Returning false skips it.
    virtual bool Admit(Inbound& /*inbound*/, uint64_t /*body_size*/) {
      return true;
    }
    // `inbound.tag` is the broker's.
    virtual void OnContent(Inbound /*inbound*/) {}
  };

  // The counts are those of a queue method's reply, else zero.
  using Reply = absl::AnyInvocable<void(QueueCounts)>;

  static absl::StatusOr<std::unique_ptr<Channel>> Open(Connection& connection,
                                                       Listener& listener);
  ~Channel();

  // Replies come in order, and may destroy the channel.
  void Call(const Method& method, Reply reply = [](QueueCounts) {});

  void Publish(const Publication& publication);
  void Ack(uint64_t tag, bool multiple);
  void Nack(uint64_t tag, bool requeue);

 private:
  friend class Connection;
  enum class Expecting : uint8_t { kMethod, kHeader, kBody, kSkippedBody };

  Channel(Connection& connection, Listener& listener)
      : connection_(connection), listener_(listener) {}

  void OnMethod(amqp_method_number_t id, const void* method);
  absl::Status OnHeader(uint64_t body_size, absl::string_view properties);
  absl::Status OnBody(absl::string_view part);
  void OnClosed(absl::Status why);

  void ExpectContent(amqp_bytes_t exchange, amqp_bytes_t routing_key);
  void Send(amqp_method_number_t id, void* method);

  Connection& connection_;
  Listener& listener_;
  // 0 once the broker has closed it.
  uint16_t number_ = 0;
  std::deque<Reply> replies_;

  Expecting expecting_ = Expecting::kMethod;
  Inbound inbound_;
  uint64_t body_left_ = 0;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_CHANNEL_H_
