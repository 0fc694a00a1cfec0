#include "daemon/transport/amqp/stream_probe.h"

#include <utility>

#include "absl/strings/match.h"
#include "daemon/base/status_macros.h"
#include "daemon/transport/amqp/methods.h"
#include "daemon/transport/amqp/stream_position.h"

namespace sidehare::amqp {

absl::StatusOr<std::unique_ptr<StreamProbe>> StreamProbe::Start(
    Connection& connection, const std::string& queue, DoneWith<bool> done) {
  std::unique_ptr<StreamProbe> probe(new StreamProbe(std::move(done)));
  ASSIGN_OR_RETURN(probe->channel_, Channel::Open(connection, *probe));
  Arguments arguments;
  arguments[kStreamOffset].set_string_value("next");
  probe->channel_->Call(SetPrefetch(1));
  probe->channel_->Call(
      Consume(queue, "sidehare-probe", /*no_ack=*/false, /*exclusive=*/false,
              arguments),
      [self = probe.get()](QueueCounts) { self->Finish(true); });
  return probe;
}

void StreamProbe::OnChannelClosed(absl::Status why) {
  if (absl::StrContains(why.message(), kStreamOffset)) return Finish(false);
  Finish(std::move(why));
}

void StreamProbe::Finish(absl::StatusOr<bool> is_stream) {
  channel_.reset();
  std::exchange(done_, nullptr)(std::move(is_stream));
}

}  // namespace sidehare::amqp
