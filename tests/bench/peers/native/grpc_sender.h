#ifndef SIDEHARE_TESTS_BENCH_PEERS_NATIVE_GRPC_SENDER_H_
#define SIDEHARE_TESTS_BENCH_PEERS_NATIVE_GRPC_SENDER_H_

#include <ctime>
#include <deque>
#include <string>
#include <vector>

#include "tests/bench/peers/native/grpc_calls.h"

namespace sidehare::bench {

// One run of sending, through one of the daemon's RPCs.
class Sender {
 public:
  Sender(const Settings& settings, Calls& calls, const std::string& body,
         uint64_t count)
      : settings_(settings), calls_(calls), flight_(settings, count) {
    v1::Message& message = *prototype_.mutable_message();
    message.set_body(body);
    for (const auto& [name, value] : Headers(settings.headers)) {
      (*message.mutable_headers())[name].set_string_value(value);
    }
    if (settings.delay_ms > 0) {
      *prototype_.mutable_delay() = Delay(settings);
    }
    // `sync` routes by type alone.
    if (!settings.queue.empty()) prototype_.set_queue(settings.queue);
    for (uint64_t i = 0; i < settings.types; ++i) {
      types_.push_back(
          absl::StrCat("bench.", absl::Dec(i, absl::kZeroPad4), ".created"));
    }
  }

  Result Unary() {
    return Drive(1, [&](uint64_t index, uint64_t) {
      Address(prototype_, index);
      calls_.Unary(calls_.messaging(), &Stub::AsyncPublish, prototype_,
                   [this, index](const auto&) { flight_.Finish(index); });
    });
  }

  // Publish, with the exchange, properties and header that an event has.
  Result UnaryAsEvent() {
    prototype_.clear_queue();
    prototype_.set_routing_key(kEventName);
    prototype_.set_allow_unroutable(true);
    v1::Message& message = *prototype_.mutable_message();
    message.set_content_type("application/json");
    message.set_content_encoding("UTF-8");
    message.set_app_id(kAppName);
    message.mutable_timestamp()->set_seconds(std::time(nullptr));
    (*message.mutable_headers())["sourceApplication"].set_string_value(
        kAppName);
    return Unary();
  }

  Result Batches() {
    v1::PublishBatchRequest request;
    return Drive(settings_.batch, [&](uint64_t first, uint64_t count) {
      Fill(request, first, count);
      calls_.Unary(calls_.messaging(), &Stub::AsyncPublishBatch, request,
                   [this, first, count](const auto& response) {
                     Confirm(response, first, count);
                   });
    });
  }

  Result Stream() {
    std::deque<std::pair<uint64_t, uint64_t>> unanswered;
    return Converse<v1::PublishStreamRequest, v1::PublishStreamResponse>(
        &Stub::AsyncPublishStream,
        [&](auto& request, uint64_t first, uint64_t count) {
          Fill(request, first, count);
          unanswered.emplace_back(first, count);
        },
        [&](const auto& response) {
          Confirm(response, unanswered.front().first,
                  unanswered.front().second);
          unanswered.pop_front();
        });
  }

  Result RequestStream() {
    return Converse<v1::RequestStreamRequest, v1::RequestStreamResponse>(
        &Stub::AsyncRequestStream,
        [&](auto& request, uint64_t first, uint64_t count) {
          request.clear_questions();
          for (uint64_t id = first; id < first + count; ++id) {
            v1::Question& question = *request.add_questions();
            question.set_id(id);
            *question.mutable_publish() = prototype_;
          }
        },
        [&](const auto& response) {
          for (const v1::Answer& answer : response.answers()) {
            if (answer.code() != 0) Die(answer.reason());
            flight_.Finish(answer.id(), answer.reply().body().size());
          }
        });
  }

  Result Events() {
    v1::EmitEventRequest request;
    return Pattern(&Patterns::AsyncEmitEvent, request,
                   *request.mutable_event());
  }

  Result Notifications() {
    v1::EmitNotificationRequest request;
    return Pattern(&Patterns::AsyncEmitNotification, request,
                   *request.mutable_notification());
  }

  Result Commands() {
    v1::SendCommandRequest request;
    request.set_target(kAppName);
    return Pattern(&Patterns::AsyncSendCommand, request,
                   *request.mutable_command());
  }

  Result Queries() {
    v1::QueryRequest request;
    request.set_target(kAppName);
    return Pattern(&Patterns::AsyncQuery, request, *request.mutable_query());
  }

  Result Requests() {
    v1::RequestRequest request;
    *request.mutable_publish() = prototype_;
    return Drive(1, [&](uint64_t index, uint64_t) {
      calls_.Unary(calls_.messaging(), &Stub::AsyncRequest, request,
                   [this, index](const v1::RequestResponse& response) {
                     flight_.Finish(index, response.reply().body().size());
                   });
    });
  }

 private:
  using Stub = v1::MessagingService::Stub;
  using Patterns = v1::PatternService::Stub;

  // `envelope` is part of `request`.
  Result Pattern(auto method, const auto& request, v1::Envelope& envelope) {
    envelope.set_name(kEventName);
    envelope.set_data(prototype_.message().body());
    return Drive(1, [&](uint64_t index, uint64_t) {
      calls_.Unary(calls_.patterns(), method, request,
                   [this, index](const auto& response) {
                     if constexpr (requires { response.data(); }) {
                       flight_.Finish(index, response.data().size());
                     } else {
                       flight_.Finish(index);
                     }
                   });
    });
  }

  // Sends batches on a two-way stream.
  template <typename Request, typename Response>
  Result Converse(auto open, auto fill, auto receive) {
    grpc::ClientContext context;
    bool writable = false;
    const auto written = [&] {
      writable = false;
      return calls_.Then([&](bool) { writable = true; });
    };
    const auto await_writable = [&] {
      while (!writable) calls_.Wait();
    };
    const auto stream =
        (calls_.messaging().*open)(&context, calls_.events(), written());
    await_writable();

    Response response;
    grpc::Status status;
    Calls::Handler on_read = [&](bool ok) {
      if (!ok) {
        return stream->Finish(&status,
                              calls_.Then([&](bool) { Check(status); }));
      }
      receive(response);
      stream->Read(&response, calls_.Then(std::ref(on_read)));
    };
    stream->Read(&response, calls_.Then(std::ref(on_read)));

    Request request;
    Result result = Drive(settings_.batch, [&](uint64_t first, uint64_t count) {
      await_writable();
      fill(request, first, count);
      stream->Write(request, written());
    });
    await_writable();
    stream->WritesDone(written());
    calls_.WaitForAll();
    return result;
  }

  Result Drive(uint64_t batch,
               absl::FunctionRef<void(uint64_t first, uint64_t count)> send) {
    return flight_.Drive(batch, send,
                         [&](Deadline deadline) { calls_.Wait(deadline); });
  }

  void Address(v1::PublishRequest& request, uint64_t index) {
    if (!types_.empty()) {
      request.mutable_message()->set_type(types_[index % types_.size()]);
    }
    if (settings_.queues > 0) request.set_queue(QueueName(settings_, index));
  }

  // Reuses the messages that `request` has from the batch before.
  void Fill(auto& request, uint64_t first, uint64_t count) {
    auto& messages = *request.mutable_messages();
    while (std::cmp_greater(messages.size(), count)) messages.RemoveLast();
    while (std::cmp_less(messages.size(), count)) *messages.Add() = prototype_;
    for (v1::PublishRequest& message : messages) Address(message, first++);
  }

  void Confirm(const auto& response, uint64_t first, uint64_t count) {
    if (!response.failures().empty()) Die(response.failures(0).reason());
    for (uint64_t i = 0; i < count; ++i) flight_.Finish(first + i);
  }

  const Settings& settings_;
  Calls& calls_;
  Flight flight_;
  v1::PublishRequest prototype_;
  std::vector<std::string> types_;
};

}  // namespace sidehare::bench

#endif  // SIDEHARE_TESTS_BENCH_PEERS_NATIVE_GRPC_SENDER_H_
