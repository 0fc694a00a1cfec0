// The direct peers: --api=ordinary or --api=ceiling.

#include <charconv>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/random/random.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "tests/bench/peers/native/amqp_link.h"
#include "tests/bench/peers/native/load.h"

namespace sidehare::bench {
namespace {

template <typename Arguments>
const Arguments& As(const Arrival& arrival) {
  return *static_cast<const Arguments*>(arrival.method.decoded);
}

[[noreturn]] void DieOf(const Arrival& arrival) {
  if (arrival.method.id == AMQP_CHANNEL_CLOSE_METHOD) {
    Die(AsView(As<amqp_channel_close_t>(arrival).reply_text));
  }
  Die(absl::StrCat("the broker sent ", amqp_method_name(arrival.method.id)));
}

class Client {
 public:
  Client(const Settings& settings, std::unique_ptr<Link> link)
      : settings_(settings), link_(std::move(link)) {
    for (const auto& [name, text] : headers_) {
      amqp_field_value_t value = {.kind = AMQP_FIELD_KIND_UTF8};
      value.value.bytes = AsBytes(text);
      table_.push_back({AsBytes(name), value});
    }
    if (settings.mode != "consume" || settings.settle == "reply") {
      Call(AMQP_CONFIRM_SELECT_METHOD, amqp_confirm_select_t{});
    }
    if (settings.mode == "request") {
      const Arrival declared =
          Call(AMQP_QUEUE_DECLARE_METHOD, amqp_queue_declare_t{.exclusive = 1});
      reply_queue_ =
          std::string(AsView(As<amqp_queue_declare_ok_t>(declared).queue));
      Call(AMQP_BASIC_CONSUME_METHOD,
           amqp_basic_consume_t{.queue = AsBytes(reply_queue_), .no_ack = 1});
    } else {
      Call(AMQP_BASIC_QOS_METHOD,
           amqp_basic_qos_t{.prefetch_count =
                                static_cast<uint16_t>(settings.prefetch)});
    }
  }

  Result Publish(uint64_t count) {
    Flight flight(settings_, count);
    const uint64_t base = published_;
    return flight.Drive(
        1, [&](uint64_t, uint64_t) { Send(AsBytes(settings_.queue), {}); },
        [&](Deadline deadline) {
          if (const std::optional<Arrival> arrival = link_->Next(deadline)) {
            ForConfirmed(*arrival, base, flight.tally(),
                         [&](uint64_t index) { flight.Finish(index); });
          }
        });
  }

  // A call is in flight until its reply comes. All are confirmed by the end.
  Result Request(uint64_t count) {
    Flight flight(settings_, count);
    Tally confirmed(count);
    const uint64_t base = published_;
    const auto wait = [&](Deadline deadline) {
      const std::optional<Arrival> arrival = link_->Next(deadline);
      if (!arrival) return;
      if (arrival->properties == nullptr) {
        return ForConfirmed(*arrival, base, confirmed,
                            [&](uint64_t index) { confirmed.Finish(index); });
      }
      uint64_t index = 0;
      if (!absl::SimpleAtoi(AsView(arrival->properties->correlation_id),
                            &index)) {
        Die("a reply has a correlation id that was not sent");
      }
      flight.Finish(index, arrival->body_size);
    };
    Result result = flight.Drive(
        1,
        [&](uint64_t index, uint64_t) {
          const std::string id = absl::StrCat(index);
          Send(AsBytes(settings_.queue),
               {._flags =
                    AMQP_BASIC_CORRELATION_ID_FLAG | AMQP_BASIC_REPLY_TO_FLAG,
                .correlation_id = AsBytes(id),
                .reply_to = AsBytes(reply_queue_)});
        },
        wait);
    while (confirmed.finished() < count) wait(std::nullopt);
    return result;
  }

  Result Consume(uint64_t count) {
    Subscribe();
    Result result;
    Holdback holdback(settings_);
    while (result.messages < count) {
      const Arrival arrival = *link_->Next(std::nullopt);
      if (arrival.properties == nullptr) DieOf(arrival);
      result.bytes += arrival.body_size;
      ++result.messages;
      ++delivered_;
      if (!holdback.in_order()) {
        // A cumulative ack would cover what is held.
        if (const auto tag = holdback.Exchange(delivered_)) Ack(*tag, false);
      } else if (result.messages % settings_.ack_every == 0 ||
                 result.messages == count) {
        Ack(delivered_, settings_.ack_every > 1);
      }
    }
    for (const uint64_t tag : holdback.held()) Ack(tag, false);
    Unsubscribe();
    return result;
  }

  // Acks a request once its reply is confirmed, as the daemon's Reply does.
  Result Reply(uint64_t count) {
    Subscribe();
    Result result = {.messages = count};
    Tally confirmed(count);
    // This channel publishes once for each delivery, so their numbers agree.
    const uint64_t base = published_;
    while (confirmed.finished() < count) {
      const Arrival arrival = *link_->Next(std::nullopt);
      if (arrival.properties != nullptr) {
        result.bytes += arrival.body_size;
        Send(arrival.properties->reply_to,
             {._flags = AMQP_BASIC_CORRELATION_ID_FLAG,
              .correlation_id = arrival.properties->correlation_id});
        continue;
      }
      const uint64_t acked = confirmed.first_open();
      ForConfirmed(arrival, base, confirmed,
                   [&](uint64_t index) { confirmed.Finish(index); });
      if (confirmed.first_open() > acked) {
        Ack(base + confirmed.first_open(), true);
      }
    }
    Unsubscribe();
    return result;
  }

 private:
  template <typename Arguments>
  Arrival Call(amqp_method_number_t id, Arguments arguments) {
    link_->Send(id, &arguments);
    const Arrival answer = *link_->Next(std::nullopt);
    if (answer.method.id != id + 1) DieOf(answer);
    return answer;
  }

  // They share the channel, and only the last one waits for an answer.
  void CallForEachConsumer(amqp_method_number_t id, auto arguments) {
    for (uint64_t left = settings_.consumers; left > 0; --left) {
      const std::string tag = absl::StrCat("bench", left);
      arguments.consumer_tag = AsBytes(tag);
      arguments.nowait = left > 1;
      if (arguments.nowait) {
        link_->Send(id, &arguments);
      } else {
        Call(id, arguments);
      }
    }
  }

  void Subscribe() {
    CallForEachConsumer(
        AMQP_BASIC_CONSUME_METHOD,
        amqp_basic_consume_t{.queue = AsBytes(settings_.queue)});
    if (settings_.announce) SayReady();
  }

  void Unsubscribe() {
    CallForEachConsumer(AMQP_BASIC_CANCEL_METHOD, amqp_basic_cancel_t{});
  }

  void Ack(uint64_t tag, bool multiple) {
    amqp_basic_ack_t ack = {.delivery_tag = tag, .multiple = multiple};
    link_->Send(AMQP_BASIC_ACK_METHOD, &ack);
  }

  // Adds what every message has to `properties`.
  void Send(amqp_bytes_t queue, amqp_basic_properties_t properties) {
    std::to_chars(&message_id_[16], message_id_.data() + message_id_.size(),
                  ++published_);
    properties._flags |=
        AMQP_BASIC_DELIVERY_MODE_FLAG | AMQP_BASIC_MESSAGE_ID_FLAG;
    properties.delivery_mode = AMQP_DELIVERY_PERSISTENT;
    properties.message_id = AsBytes(message_id_);
    if (!table_.empty()) {
      properties._flags |= AMQP_BASIC_HEADERS_FLAG;
      properties.headers = {static_cast<int>(table_.size()), table_.data()};
    }
    link_->Publish(queue, properties, AsBytes(body_));
  }

  // Calls `finish` with what a confirm covers, counted from publish `base`.
  static void ForConfirmed(const Arrival& arrival, uint64_t base,
                           const Tally& tally,
                           absl::FunctionRef<void(uint64_t)> finish) {
    if (arrival.method.id != AMQP_BASIC_ACK_METHOD) DieOf(arrival);
    const auto& ack = As<amqp_basic_ack_t>(arrival);
    const uint64_t last = ack.delivery_tag - base - 1;
    for (uint64_t i = ack.multiple ? tally.first_open() : last; i <= last;
         ++i) {
      finish(i);
    }
  }

  const Settings& settings_;
  const std::unique_ptr<Link> link_;
  const std::string body_ = Body(settings_.size);
  const std::vector<std::pair<std::string, std::string>> headers_ =
      Headers(settings_.headers);
  std::vector<amqp_table_entry_t> table_;
  // As long as a UUID: 16 random digits, then a counter.
  std::string message_id_ = absl::StrCat(
      absl::Hex(absl::BitGen()(), absl::kZeroPad16), std::string(20, '-'));
  std::string reply_queue_;
  uint64_t published_ = 0;
  uint64_t delivered_ = 0;
};

void Run(const Settings& settings) {
  if (settings.api != "ordinary" && settings.api != "ceiling") {
    Die("--api must be ordinary or ceiling");
  }
  amqp_connection_state_t connection = Connect(settings);
  Client client(settings, settings.api == "ceiling"
                              ? NewCeilingLink(connection)
                              : NewOrdinaryLink(connection));
  AnswerDriver([&](uint64_t count) {
    if (settings.mode == "publish") return client.Publish(count);
    if (settings.mode == "request") return client.Request(count);
    if (settings.mode != "consume") Die("no such --mode");
    if (settings.settle == "reply") return client.Reply(count);
    if (settings.settle != "ack") Die("--settle must be ack or reply");
    return client.Consume(count);
  });
  amqp_destroy_connection(connection);
}

}  // namespace
}  // namespace sidehare::bench

int main(int argc, char** argv) {
  sidehare::bench::Run(sidehare::bench::ParseSettings(argc, argv));
}
