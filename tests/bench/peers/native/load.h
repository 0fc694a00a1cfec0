#ifndef SIDEHARE_TESTS_BENCH_PEERS_NATIVE_LOAD_H_
#define SIDEHARE_TESTS_BENCH_PEERS_NATIVE_LOAD_H_

// What the C++ load programs share: their side of the driver's protocol (see
// tests/bench/load.py), the messages, and the pace of sending.

#include <chrono>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"

namespace sidehare::bench {

using Clock = std::chrono::steady_clock;
using Deadline = std::optional<Clock::time_point>;

// One field for each flag; --helpfull describes them.
struct Settings {
  std::string mode;
  std::string api;
  std::string settle;
  std::string order;
  std::string address;
  std::string dsn;
  std::string ca_file;
  std::string queue;
  uint64_t size;
  uint64_t window;
  uint64_t prefetch;
  uint64_t batch;
  uint64_t ack_every;
  uint64_t rate;
  uint64_t headers;
  uint64_t types;
  uint64_t queues;
  uint64_t consumers;
  uint64_t delay_ms;
  bool announce;
};

Settings ParseSettings(int argc, char** argv);

// Exits with status 1.
[[noreturn]] void Die(absl::string_view why);

struct Result {
  uint64_t messages = 0;
  // Of the bodies received.
  uint64_t bytes = 0;
  std::vector<Clock::duration> latencies;
};

void SayReady();

// Says that it is ready, then calls `run` with each count from the driver.
void AnswerDriver(absl::FunctionRef<Result(uint64_t count)> run);

// A JSON object of exactly `size` bytes.
std::string Body(uint64_t size);

std::vector<std::pair<std::string, std::string>> Headers(uint64_t count);

// Which of the numbers from 0 up are finished, in whatever order they finish.
class Tally {
 public:
  explicit Tally(uint64_t count) : done_(count) {}

  // Returns false if `index` was finished already.
  bool Finish(uint64_t index);

  uint64_t finished() const { return finished_; }
  uint64_t first_open() const { return first_open_; }

 private:
  std::vector<bool> done_;
  uint64_t finished_ = 0;
  uint64_t first_open_ = 0;
};

// Keeps deliveries back, so that they are acked in the settings' order.
class Holdback {
 public:
  explicit Holdback(const Settings& settings);

  // Takes a new delivery, and returns one to ack now, if any.
  std::optional<uint64_t> Exchange(uint64_t id);

  // To be acked once all have arrived.
  const std::vector<uint64_t>& held() const { return held_; }
  bool in_order() const { return capacity_ == 0; }

 private:
  const bool shuffles_;
  const uint64_t capacity_;
  std::vector<uint64_t> held_;
  std::minstd_rand random_{std::random_device()()};
};

// Sends `count` messages within the settings' window and rate.
class Flight {
 public:
  Flight(const Settings& settings, uint64_t count);

  // Returns once all have been finished. `wait` handles what the other end has
  // sent, and blocks until there is something or the deadline passes.
  Result Drive(uint64_t batch,
               absl::FunctionRef<void(uint64_t first, uint64_t count)> send,
               absl::FunctionRef<void(Deadline)> wait);

  void Finish(uint64_t index, uint64_t bytes_received = 0);

  const Tally& tally() const { return tally_; }

 private:
  const Settings& settings_;
  const uint64_t count_;
  Tally tally_;
  // Kept only at a set rate: at saturation, latency is just the window.
  std::vector<Clock::time_point> sent_at_;
  Result result_;
};

}  // namespace sidehare::bench

#endif  // SIDEHARE_TESTS_BENCH_PEERS_NATIVE_LOAD_H_
