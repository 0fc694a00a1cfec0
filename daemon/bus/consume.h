#ifndef SIDEHARE_DAEMON_BUS_CONSUME_H_
#define SIDEHARE_DAEMON_BUS_CONSUME_H_

#include <memory>

#include "daemon/bus/consumer.h"
#include "daemon/bus/values.h"

// The calls that start, settle and stop a stream of deliveries. Each `done` may
// run before the call returns.
namespace sidehare {

absl::StatusOr<std::unique_ptr<Consumer>> OpenConsumer(
    Bus& bus, v1::ConsumeRequest request, DeliverySink& sink);

// A request's `prefetch`, else `configured`, else its `concurrency`, else the
// default; and no more than the transport's pool could use.
absl::StatusOr<uint32_t> ChoosePrefetch(const Endpoint& endpoint,
                                        uint32_t requested, uint32_t configured,
                                        uint32_t concurrency);

v1::AckResponse Ack(Bus& bus, const v1::AckRequest& request);

// Done when the copies are stored or, if the broker is slow, within seconds:
// the originals stay unacked meanwhile, so nothing is at risk.
void Nack(Bus& bus, const v1::NackRequest& request,
          DoneWith<v1::NackResponse> done);

void Reply(Bus& bus, v1::ReplyRequest request, const Caller& caller,
           DoneWith<v1::ReplyResponse> done);

void ReplyBatch(Bus& bus, v1::ReplyBatchRequest request, const Caller& caller,
                DoneWith<v1::ReplyBatchResponse> done);

// A consumer that has ended already is no error.
void StopConsumer(Bus& bus, const std::string& consumer_id);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_CONSUME_H_
