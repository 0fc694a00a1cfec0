#ifndef SIDEHARE_TESTS_UNIT_MEMORY_FIXTURE_H_
#define SIDEHARE_TESTS_UNIT_MEMORY_FIXTURE_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "daemon/transport/memory/memory_transport.h"
#include "daemon/wire/raw_properties.h"

namespace sidehare {

using Code = absl::StatusCode;
using Strings = std::vector<std::string>;

// From protobuf's text format, normalized.
v1::Topology TopologyOf(const std::string& text);
// An entry of `arguments` or `headers`, in the text format.
std::string Argument(const std::string& name, int64_t number);
std::string Argument(const std::string& name, const std::string& text);

// A subscriber that keeps what it is told.
struct Reader : Subscriber {
  SubscriptionPlan Plan(uint64_t /*connection*/) override { return plan; }
  void OnLive(const std::string& /*queue*/) override { ++starts; }
  void OnDelivery(Inbound inbound) override;
  void OnInterrupted(const absl::Status& why) override {
    interruptions.push_back(why.code());
  }

  Strings Bodies() const;
  RawProperties PropertiesOf(size_t index) const;
  void Settle(size_t index, Settlement settlement = Settlement::kAck);

  SubscriptionPlan plan;
  int starts = 0;
  std::vector<Code> interruptions;
  std::vector<Inbound> deliveries;
  std::function<void()> on_delivery;
  std::unique_ptr<Subscription> subscription;
};

class MemoryTest : public testing::Test {
 protected:
  MemoryTest() { Open(""); }

  // Replaces the transport with one that has this topology in its file.
  void Open(const std::string& topology, size_t max_stored_bytes = 64 << 20);

  Code Declare(const std::string& topology, bool keep = false);
  // `message` is in the text format. The body is also the message id.
  Code Publish(const std::string& exchange, const std::string& key,
               const std::string& body, const std::string& message = "",
               bool mandatory = true);
  // Each through the default exchange, expecting success.
  void Fill(const std::string& queue, const Strings& bodies);
  absl::StatusOr<uint64_t> DeleteQueue(const std::string& queue, bool force);
  // Ready messages, or -1 if there is no such queue.
  int64_t Count(const std::string& queue);
  v1::TransportStatus Describe();

  // Returns once it has started, or has been refused.
  Reader& Subscribe(const std::string& queue, SubscribeOptions options = {},
                    const std::string& topology = "");
  // Takes all that is ready.
  Strings Drain(const std::string& queue);
  // Runs all that the loop can do without waiting.
  void RunReady();
  bool AwaitDeliveries(const Reader& reader, size_t count);

  EventLoop loop_;
  ByteBudget unsettled_{1 << 20};
  std::unique_ptr<Transport> transport_;
  std::list<Reader> readers_;
};

}  // namespace sidehare

#endif  // SIDEHARE_TESTS_UNIT_MEMORY_FIXTURE_H_
