#ifndef SIDEHARE_DAEMON_SERVER_DELIVERY_STREAM_H_
#define SIDEHARE_DAEMON_SERVER_DELIVERY_STREAM_H_

#include <memory>
#include <utility>

#include "daemon/bus/consumer.h"

namespace sidehare {

// Joins a consumer to its call, for Consume and Listen alike. `Write` puts a
// shipment's deliveries into a response, and writes that now.
template <typename Call, typename Response,
          void (*Write)(DeliverySink::Shipment&, Response&, Call&)>
class DeliveryStream : public DeliverySink {
 public:
  // `open` takes the sink and returns a Consumer or an error.
  template <typename Open>
  static void Run(Call& call, Open open) {
    auto stream = std::make_unique<DeliveryStream>(call);
    auto consumer = open(*stream);
    if (!consumer.ok()) return call.Finish(consumer.status());
    stream->consumer_ = *std::move(consumer);
    call.Keep(std::move(stream));
  }

  explicit DeliveryStream(Call& call) : call_(call) {}

  void Resume() { consumer_->Resume(); }

 private:
  bool CanSend() const override { return call_.backlog() == 0; }

  void Send(Shipment shipment) override {
    Response response;
    response.set_consumer_id(shipment.consumer_id);
    response.mutable_revoked_ids()->Add(shipment.revoked_ids.begin(),
                                        shipment.revoked_ids.end());
    Write(shipment, response, call_);
  }

  void Finish(absl::Status status) override { call_.Finish(std::move(status)); }

  Call& call_;
  std::unique_ptr<Consumer> consumer_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_DELIVERY_STREAM_H_
