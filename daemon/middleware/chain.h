#ifndef SIDEHARE_DAEMON_MIDDLEWARE_CHAIN_H_
#define SIDEHARE_DAEMON_MIDDLEWARE_CHAIN_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "daemon/base/callback.h"
#include "daemon/base/event_loop.h"
#include "daemon/config/config.h"
#include "sidehare/v1/message.pb.h"

namespace sidehare {

// W3C trace context, from a call's metadata. Not yet checked.
struct TraceContext {
  std::string traceparent;
  std::string tracestate;
};

// Messages on their way through a bus.
struct Passage {
  struct Item {
    // With its body. Middleware may change it.
    v1::Message* message = nullptr;
    // INVALID_ARGUMENT if middleware refused it, with the reason. UNAVAILABLE
    // if middleware could not be asked. Later middleware skips such an item.
    absl::Status status;
  };

  enum class Direction : uint8_t { kPublish, kDeliver };

  Direction direction = Direction::kPublish;
  // For deliveries: where they come from.
  std::string queue;
  TraceContext trace;
  std::vector<Item> items;
};

class Middleware;

// A bus's middleware, in order. Belongs to the event loop.
class Chain {
 public:
  Chain(std::string bus, std::vector<std::shared_ptr<Middleware>> steps);

  bool empty() const { return plan_->steps.empty(); }

  // `passage` must live until `done`, which runs on the loop, possibly before
  // this returns. Each middleware sees passages in the order of these calls.
  // `done` also runs if the chain is destroyed first.
  void Run(Passage& passage, Task done) const;

 private:
  struct Plan {
    std::string bus;
    std::vector<std::shared_ptr<Middleware>> steps;
  };

  static void RunFrom(size_t step, std::shared_ptr<const Plan> plan,
                      Passage& passage, Task done);

  // Shared with the passages that are under way.
  std::shared_ptr<const Plan> plan_;
};

using Chains = std::map<std::string, Chain, std::less<>>;

// One for each of `config.buses`. Reads the validator's schemas, and fails with
// every unreadable one named. Connects to nothing until the first message.
absl::StatusOr<Chains> BuildChains(EventLoop& loop, const Config& config);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_MIDDLEWARE_CHAIN_H_
