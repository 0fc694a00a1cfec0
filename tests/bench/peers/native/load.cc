#include "tests/bench/peers/native/load.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/strings/str_cat.h"

ABSL_FLAG(std::string, mode, "", "publish, consume, request or serve");
ABSL_FLAG(std::string, api, "", "which of the program's interfaces to use");
ABSL_FLAG(std::string, settle, "ack", "ack, reply, retry (once) or park");
ABSL_FLAG(std::string, order, "",
          "of acks: slow-head (the first is last), random, or empty: in order");
ABSL_FLAG(std::string, address, "", "of the gRPC server");
ABSL_FLAG(std::string, dsn, "", "of the broker");
ABSL_FLAG(std::string, ca_file, "", "use TLS, and trust this CA");
ABSL_FLAG(std::string, queue, "", "an existing queue");
ABSL_FLAG(uint64_t, size, 0, "bytes in a body");
ABSL_FLAG(uint64_t, window, 1, "the most messages in flight");
ABSL_FLAG(uint64_t, prefetch, 1, "the most unsettled deliveries");
ABSL_FLAG(uint64_t, batch, 100, "messages in a gRPC batch");
ABSL_FLAG(uint64_t, ack_every, 0,
          "deliveries to collect before settling; 0: a quarter of prefetch");
ABSL_FLAG(uint64_t, rate, 0, "messages a second; 0: as fast as possible");
ABSL_FLAG(uint64_t, headers, 0, "headers on a message");
ABSL_FLAG(uint64_t, types, 0, "message types to take in turn");
ABSL_FLAG(uint64_t, queues, 0, "use this many queues, named QUEUE.0 and so on");
ABSL_FLAG(uint64_t, consumers, 1, "on each queue");
ABSL_FLAG(uint64_t, delay_ms, 0, "of a publish or a retry");
ABSL_FLAG(bool, announce, false, "say ready again, once subscribed");

namespace sidehare::bench {
namespace {

double Microseconds(std::vector<Clock::duration>& times, size_t percentile) {
  const auto at =
      times.begin() + static_cast<ptrdiff_t>(times.size() * percentile / 100);
  std::nth_element(times.begin(), at, times.end());
  return std::chrono::duration<double, std::micro>(*at).count();
}

}  // namespace

Settings ParseSettings(int argc, char** argv) {
  absl::ParseCommandLine(argc, argv);
  Settings settings = {.mode = absl::GetFlag(FLAGS_mode),
                       .api = absl::GetFlag(FLAGS_api),
                       .settle = absl::GetFlag(FLAGS_settle),
                       .order = absl::GetFlag(FLAGS_order),
                       .address = absl::GetFlag(FLAGS_address),
                       .dsn = absl::GetFlag(FLAGS_dsn),
                       .ca_file = absl::GetFlag(FLAGS_ca_file),
                       .queue = absl::GetFlag(FLAGS_queue),
                       .size = absl::GetFlag(FLAGS_size),
                       .window = absl::GetFlag(FLAGS_window),
                       .prefetch = absl::GetFlag(FLAGS_prefetch),
                       .batch = absl::GetFlag(FLAGS_batch),
                       .ack_every = absl::GetFlag(FLAGS_ack_every),
                       .rate = absl::GetFlag(FLAGS_rate),
                       .headers = absl::GetFlag(FLAGS_headers),
                       .types = absl::GetFlag(FLAGS_types),
                       .queues = absl::GetFlag(FLAGS_queues),
                       .consumers = absl::GetFlag(FLAGS_consumers),
                       .delay_ms = absl::GetFlag(FLAGS_delay_ms),
                       .announce = absl::GetFlag(FLAGS_announce)};
  if (settings.window == 0 || settings.batch == 0 || settings.consumers == 0) {
    Die("--window, --batch and --consumers must be at least 1");
  }
  if (settings.ack_every == 0) {
    settings.ack_every = std::max<uint64_t>(1, settings.prefetch / 4);
  }
  return settings;
}

void Die(absl::string_view why) {
  std::cerr << why << std::endl;
  std::_Exit(1);
}

void SayReady() { std::cout << "ready" << std::endl; }

void AnswerDriver(absl::FunctionRef<Result(uint64_t count)> run) {
  SayReady();
  for (uint64_t count = 0; std::cin >> count;) {
    Result result = run(count);
    std::cout << R"({"messages":)" << result.messages << R"(,"bytes":)"
              << result.bytes;
    if (!result.latencies.empty()) {
      std::cout << R"(,"p50":)" << Microseconds(result.latencies, 50)
                << R"(,"p99":)" << Microseconds(result.latencies, 99);
    }
    std::cout << "}" << std::endl;
  }
}

std::string Body(uint64_t size) {
  constexpr absl::string_view kLast = R"("text":"")";
  constexpr uint64_t kLongestField = 40;
  if (size < kLast.size() + 2) Die("--size must be at least 11");
  std::string body = "{";
  for (int i = 0; body.size() + kLongestField + kLast.size() < size; ++i) {
    absl::StrAppend(&body, "\"field", i, "\":", i % 2 ? "\"a value\"" : "1234",
                    ",");
  }
  body.append(kLast.data(), kLast.size() - 1);
  body.resize(size - 2, 'x');
  return body + "\"}";
}

std::vector<std::pair<std::string, std::string>> Headers(uint64_t count) {
  std::vector<std::pair<std::string, std::string>> headers;
  for (uint64_t i = 0; i < count; ++i) {
    headers.emplace_back(absl::StrCat("header-", i), absl::StrCat("value-", i));
  }
  return headers;
}

bool Tally::Finish(uint64_t index) {
  if (index >= done_.size()) Die("an answer to a message that was not sent");
  if (done_[index]) return false;
  done_[index] = true;
  ++finished_;
  while (first_open_ < done_.size() && done_[first_open_]) ++first_open_;
  return true;
}

Holdback::Holdback(const Settings& settings)
    : shuffles_(settings.order == "random"),
      capacity_(shuffles_ ? settings.prefetch / 4
                          : (settings.order == "slow-head" ? 1 : 0)) {
  if (in_order() && !settings.order.empty()) {
    Die("--order must be slow-head, or random with a --prefetch of 4 or more");
  }
}

std::optional<uint64_t> Holdback::Exchange(uint64_t id) {
  if (held_.size() < capacity_) {
    held_.push_back(id);
    return std::nullopt;
  }
  return shuffles_ ? std::exchange(held_[random_() % capacity_], id) : id;
}

Flight::Flight(const Settings& settings, uint64_t count)
    : settings_(settings), count_(count), tally_(count) {}

Result Flight::Drive(
    uint64_t batch,
    absl::FunctionRef<void(uint64_t first, uint64_t count)> send,
    absl::FunctionRef<void(Deadline)> wait) {
  const Clock::time_point start = Clock::now();
  uint64_t sent = 0;
  while (tally_.finished() < count_) {
    const uint64_t next = std::min({batch, settings_.window, count_ - sent});
    const uint64_t open = sent - tally_.finished();
    if (next == 0 || open + next > settings_.window) {
      wait(std::nullopt);
      continue;
    }
    if (settings_.rate > 0) {
      const Clock::time_point due =
          start + std::chrono::nanoseconds(sent * 1000000000 / settings_.rate);
      if (open > 0 && Clock::now() < due) {
        wait(due);
        continue;
      }
      std::this_thread::sleep_until(due);
      sent_at_.resize(sent + next, Clock::now());
    }
    send(sent, next);
    sent += next;
  }
  result_.messages = tally_.finished();
  return std::move(result_);
}

void Flight::Finish(uint64_t index, uint64_t bytes_received) {
  if (!tally_.Finish(index)) return;
  result_.bytes += bytes_received;
  if (settings_.rate > 0) {
    result_.latencies.push_back(Clock::now() - sent_at_[index]);
  }
}

}  // namespace sidehare::bench
