#ifndef SIDEHARE_TESTS_BENCH_PEERS_NATIVE_GRPC_RECEIVER_H_
#define SIDEHARE_TESTS_BENCH_PEERS_NATIVE_GRPC_RECEIVER_H_

#include <algorithm>
#include <list>
#include <memory>
#include <string>
#include <type_traits>

#include "tests/bench/peers/native/grpc_calls.h"

namespace sidehare::bench {

// One run of receiving: `Response` is that of Consume or of Listen.
template <typename Response>
class Receiver {
 public:
  Receiver(const Settings& settings, Calls& calls, const std::string& body,
           uint64_t count)
      : settings_(settings), calls_(calls), count_(count) {
    if (!replies_ && !retries_ && !parks_ && settings.settle != "ack") {
      Die("no such --settle");
    }
    if (replies_) reply_.mutable_message()->set_body(body);
  }

  Result Run() {
    const uint64_t streams =
        std::max<uint64_t>(1, settings_.queues) * settings_.consumers;
    for (uint64_t i = 0; i < streams; ++i) {
      Open(streams_.emplace_back(settings_), i);
    }
    while (live_ < streams) calls_.Wait();
    if (settings_.announce) SayReady();

    while (result_.messages < count_) calls_.Wait();
    for (Stream& stream : streams_) {
      for (uint64_t id : stream.holdback.held())
        stream.ack.add_delivery_ids(id);
      Settle(stream, 1);
    }
    while (settling_ > 0) calls_.Wait();

    ending_ = true;
    for (Stream& stream : streams_) stream.context.TryCancel();
    calls_.WaitForAll();
    return result_;
  }

 private:
  using Stub = v1::MessagingService::Stub;
  static constexpr bool kListens = std::is_same_v<Response, v1::ListenResponse>;

  struct Stream {
    explicit Stream(const Settings& settings) : holdback(settings) {}

    Holdback holdback;
    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientAsyncReader<Response>> reader;
    Response response;
    grpc::Status status;
    // What has been handled and not yet sent.
    v1::AckRequest ack;
    v1::NackRequest nack;
  };

  void Open(Stream& stream, uint64_t index) {
    void* const started = calls_.Then([this, &stream](bool) { Read(stream); });
    std::conditional_t<kListens, v1::ListenRequest, v1::ConsumeRequest> request;
    request.set_prefetch(settings_.prefetch);
    request.set_max_response_bytes(kLargestResponse);
    if constexpr (kListens) {
      request.set_kind(PatternOf(settings_));
      request.add_names(kEventName);
      stream.reader = calls_.patterns().AsyncListen(&stream.context, request,
                                                    calls_.events(), started);
    } else {
      request.set_queue(QueueName(settings_, index));
      stream.reader = calls_.messaging().AsyncConsume(&stream.context, request,
                                                      calls_.events(), started);
    }
    stream.nack.set_action(parks_ ? v1::NACK_ACTION_PARK
                                  : v1::NACK_ACTION_RETRY);
    stream.nack.set_reason("the benchmark fails it");
    if (settings_.delay_ms > 0) *stream.nack.mutable_delay() = Delay(settings_);
  }

  void Read(Stream& stream) {
    stream.reader->Read(&stream.response, calls_.Then([this, &stream](bool ok) {
      if (ok) return Handle(stream);
      stream.reader->Finish(&stream.status, calls_.Then([this, &stream](bool) {
        if (ending_) return;
        Check(stream.status);
        Die("the daemon ended a stream");
      }));
    }));
  }

  void Handle(Stream& stream) {
    const Response& response = stream.response;
    if (stream.ack.consumer_id().empty()) {
      stream.ack.set_consumer_id(response.consumer_id());
      stream.nack.set_consumer_id(response.consumer_id());
      ++live_;
    }
    if (!response.revoked_ids().empty()) Die("deliveries were revoked");
    for (const auto& delivery : response.deliveries()) {
      const uint64_t id = delivery.delivery_id();
      if (retries_ && delivery.attempt() == 1) {
        stream.nack.add_delivery_ids(id);
        ++retried_;
        continue;
      }
      if (parks_) {
        stream.nack.add_delivery_ids(id);
      } else if (replies_) {
        Reply(response.consumer_id(), id);
      } else if (const auto due = stream.holdback.Exchange(id)) {
        stream.ack.add_delivery_ids(*due);
      }
      ++result_.messages;
      if constexpr (kListens) {
        result_.bytes += delivery.envelope().data().size();
      } else {
        result_.bytes += delivery.message().body().size();
      }
    }
    Settle(stream, settings_.ack_every);
    SendReplies();
    Read(stream);
  }

  void Settle(Stream& stream, uint64_t at_least) {
    Send(&Stub::AsyncAck, stream.ack, at_least);
    // The last retries come back only once they have been asked for.
    Send(&Stub::AsyncNack, stream.nack, retried_ == count_ ? 1 : at_least);
  }

  void Send(auto method, auto& request, uint64_t at_least) {
    if (std::cmp_less(request.delivery_ids_size(), at_least)) return;
    ++settling_;
    calls_.Unary(calls_.messaging(), method, request, [this](const auto& done) {
      if (!done.stale_ids().empty()) Die("a delivery was stale when settled");
      --settling_;
    });
    request.clear_delivery_ids();
  }

  void Reply(const std::string& consumer, uint64_t id) {
    reply_.set_consumer_id(consumer);
    reply_.set_delivery_id(id);
    if (settings_.api != "unary") {
      *replies_due_.add_replies() = reply_;
      return;
    }
    ++settling_;
    calls_.Unary(calls_.messaging(), &Stub::AsyncReply, reply_,
                 [this](const v1::ReplyResponse& done) {
                   if (done.stale()) Die("a request was stale when answered");
                   --settling_;
                 });
  }

  void SendReplies() {
    if (replies_due_.replies().empty()) return;
    ++settling_;
    calls_.Unary(calls_.messaging(), &Stub::AsyncReplyBatch, replies_due_,
                 [this](const v1::ReplyBatchResponse& done) {
                   if (done.ByteSizeLong() > 0) Die("a reply was not sent");
                   --settling_;
                 });
    replies_due_.clear_replies();
  }

  const Settings& settings_;
  Calls& calls_;
  const uint64_t count_;
  const bool replies_ = settings_.settle == "reply";
  const bool retries_ = settings_.settle == "retry";
  const bool parks_ = settings_.settle == "park";
  v1::ReplyRequest reply_;
  v1::ReplyBatchRequest replies_due_;
  std::list<Stream> streams_;
  uint64_t live_ = 0;
  uint64_t retried_ = 0;
  uint64_t settling_ = 0;
  bool ending_ = false;
  Result result_;
};

}  // namespace sidehare::bench

#endif  // SIDEHARE_TESTS_BENCH_PEERS_NATIVE_GRPC_RECEIVER_H_
