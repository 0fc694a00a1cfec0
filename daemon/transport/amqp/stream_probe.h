#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_STREAM_PROBE_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_STREAM_PROBE_H_

#include <memory>
#include <string>

#include "daemon/base/callback.h"
#include "daemon/transport/amqp/channel.h"

namespace sidehare::amqp {

// Finds out whether a queue is a stream. AMQP cannot ask, but every other kind
// of queue refuses a consumer with an offset. The broker logs that refusal, so
// ask only when the answer matters.
class StreamProbe : private Channel::Listener {
 public:
  // Fails if the broker refuses for another reason. `done` may destroy this,
  // and does not run if the connection is lost.
  static absl::StatusOr<std::unique_ptr<StreamProbe>> Start(
      Connection& connection, const std::string& queue, DoneWith<bool> done);

 private:
  explicit StreamProbe(DoneWith<bool> done) : done_(std::move(done)) {}

  void OnChannelClosed(absl::Status why) override;
  bool Admit(Inbound& /*inbound*/, uint64_t /*body_size*/) override {
    return false;
  }
  void Finish(absl::StatusOr<bool> is_stream);

  DoneWith<bool> done_;
  std::unique_ptr<Channel> channel_;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_STREAM_PROBE_H_
