#include <algorithm>
#include <deque>
#include <limits>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/io.h"
#include "daemon/cli/output.h"
#include "sidehare/json.h"

namespace sidehare::cli {
namespace {

using client::Outcome;

constexpr client::Duration kIdle{100};
constexpr uint64_t kNoLimit = std::numeric_limits<uint64_t>::max();

// With no --count, the configured one.
uint32_t PrefetchFor(const Invocation& given) {
  return std::min(given.count, kDefaultPrefetch);
}

// Prints deliveries, and settles each once it has left through the output.
template <typename D>
class Printer {
 public:
  Printer(client::Receiver<D>& receiver, const Invocation& given,
          Outcome outcome)
      : receiver_(receiver),
        format_(given.format == Format::kBody && PrintsToTerminal()
                    ? Format::kPrintableBody
                    : given.format),
        count_(given.count == 0 ? kNoLimit : given.count),
        prefetch_(PrefetchFor(given)),
        outcome_(std::move(outcome)) {}

  absl::Status Run() {
    CatchInterrupts();
    absl::Status status;
    while (status.ok() && printed_ < count_ && !Interrupted() &&
           !receiver_.done()) {
      status = Step();
    }
    // Stopping first keeps the last acks from drawing more deliveries.
    receiver_.Stop();
    const bool complete = status.ok() && printed_ == count_ && !Interrupted();
    // A reader that is still there will find the rest in its pipe.
    const bool all_out = complete && !output_.reader_gone();
    status.Update(
        Settle(all_out ? output_.written() : output_.taken(), kNoLimit));
    if (complete && !unsettled_.empty()) status.Update(ReaderGoneError());
    unsettled_.clear();
    receiver_.Close();
    status.Update(receiver_.status());
    return status;
  }

 private:
  struct Printed {
    client::Receipt receipt;
    // Where its record ends in the output.
    uint64_t end;
  };

  absl::Status Step() {
    if (!announced_ && receiver_.live()) {
      announced_ = true;
      const std::string queue = receiver_.queue();
      Note(queue.empty() ? "listening"
                         : "consuming from queue " + Quoted(queue));
    }
    std::optional<client::Received<D>> next = receiver_.Next(kIdle);
    if (!next) {
      if (output_.reader_gone()) return ReaderGoneError();
      return Settle(output_.taken(), kNoLimit);
    }
    const std::string record = Render(next->delivery, format_);
    unsettled_.push_back(
        {std::move(next->receipt), output_.written() + record.size()});
    RETURN_IF_ERROR(output_.Write(record));
    ++printed_;
    // Each ack lets the broker send another. Messages past --count would go
    // back marked as redelivered, so while they flow the last acks wait.
    return Settle(output_.taken(), count_ - prefetch_);
  }

  absl::Status Settle(uint64_t up_to_byte, uint64_t up_to_count) {
    while (!unsettled_.empty() && unsettled_.front().end <= up_to_byte &&
           settled_ < up_to_count) {
      RETURN_IF_ERROR(unsettled_.front().receipt.Settle(outcome_));
      unsettled_.pop_front();
      ++settled_;
    }
    return absl::OkStatus();
  }

  client::Receiver<D>& receiver_;
  const Format format_;
  const uint64_t count_;
  const uint32_t prefetch_;
  const Outcome outcome_;
  Output output_;
  std::deque<Printed> unsettled_;
  uint64_t printed_ = 0;
  uint64_t settled_ = 0;
  bool announced_ = false;
};

absl::StatusOr<v1::Value> ParseOffset(const std::string& text) {
  if (text == "first" || text == "last" || text == "next") {
    return client::ToValue(text);
  }
  if (int64_t number = 0; absl::SimpleAtoi(text, &number) && number >= 0) {
    return client::ToValue(number);
  }
  if (absl::Time time;
      absl::ParseTime(absl::RFC3339_full, text, &time, nullptr)) {
    return client::ToValue(absl::ToChronoTime(time));
  }
  return absl::InvalidArgumentError(
      "--offset takes first, last, next, a number or a time such as "
      "2030-01-31T12:00:00Z");
}

// A queue of our own, which gets a copy of what the exchange routes.
void AddPrivateQueue(const Invocation& given, v1::Topology& topology) {
  v1::Queue& queue = *topology.add_queues();
  queue.set_exclusive(true);
  queue.set_auto_setup(true);
  for (const std::string& key :
       given.keys.empty() ? std::vector<std::string>{"#"} : given.keys) {
    v1::Binding& binding = *queue.add_bindings();
    binding.set_exchange(*given.exchange);
    binding.set_key(key);
  }
}

}  // namespace

absl::Status Consume(Client& client, const Invocation& given) {
  v1::ConsumeRequest request = client::FromQueue(given.queue.value_or(""));
  request.set_transport(given.transport);
  request.set_bus(given.bus);
  request.set_prefetch(PrefetchFor(given));
  if (given.exchange) AddPrivateQueue(given, *request.mutable_declare());
  if (given.offset) {
    ASSIGN_OR_RETURN((*request.mutable_arguments())["x-stream-offset"],
                     ParseOffset(*given.offset));
  }
  ASSIGN_OR_RETURN(const auto receiver, client.Consume(std::move(request)));
  return Printer(*receiver, given, Outcome::Ack()).Run();
}

absl::Status Listen(Client& client, const Invocation& given) {
  if (given.reply.has_value() != (given.kind == v1::PATTERN_KIND_QUERY)) {
    return absl::InvalidArgumentError(
        given.reply ? "only a query takes a --reply"
                    : "a query needs an answer; give it with --reply JSON");
  }
  Outcome outcome = Outcome::Ack();
  if (given.reply) {
    if (const auto json = client::ParseJson(*given.reply); !json.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("--reply: ", json.status().message()));
    }
    outcome = Outcome::Reply(client::BytesMessage(*given.reply));
  }
  v1::ListenRequest request;
  request.set_kind(given.kind);
  request.mutable_names()->Add(given.names.begin(), given.names.end());
  request.set_prefetch(PrefetchFor(given));
  ASSIGN_OR_RETURN(const auto receiver, client.Listen(std::move(request)));
  return Printer(*receiver, given, std::move(outcome)).Run();
}

}  // namespace sidehare::cli
