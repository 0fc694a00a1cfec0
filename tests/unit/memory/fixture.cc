#include "tests/unit/memory/fixture.h"

#include <google/protobuf/text_format.h>

#include <asio/io_context.hpp>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/wire/properties.h"

namespace sidehare {

v1::Topology TopologyOf(const std::string& text) {
  v1::Topology topology;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &topology));
  NormalizeTopology(/*auto_setup=*/true, topology);
  EXPECT_EQ(ValidateTopology(topology), absl::OkStatus());
  return topology;
}

std::string Argument(const std::string& name, int64_t number) {
  return absl::StrCat(" arguments { key: '", name,
                      "' value { int_value: ", number, " } } ");
}

std::string Argument(const std::string& name, const std::string& text) {
  return absl::StrCat(" arguments { key: '", name, "' value { string_value: '",
                      text, "' } } ");
}

void Reader::OnDelivery(Inbound inbound) {
  deliveries.push_back(std::move(inbound));
  if (on_delivery) on_delivery();
}

Strings Reader::Bodies() const {
  Strings bodies;
  for (const Inbound& inbound : deliveries) {
    bodies.push_back(inbound.content.body);
  }
  return bodies;
}

RawProperties Reader::PropertiesOf(size_t index) const {
  return RawProperties::Parse(deliveries.at(index).content.properties).value();
}

void Reader::Settle(size_t index, Settlement settlement) {
  deliveries.at(index).lease = {};
  subscription->Settle(deliveries.at(index).tag, settlement);
}

void MemoryTest::Open(const std::string& topology, size_t max_stored_bytes) {
  readers_.clear();
  transport_ = NewMemoryTransport(loop_, {.topology = TopologyOf(topology)},
                                  max_stored_bytes, unsettled_);
}

Code MemoryTest::Declare(const std::string& topology, bool keep) {
  Code code = Code::kUnknown;
  transport_->Declare(
      TopologyOf(topology), keep,
      [&](const absl::Status& status) { code = status.code(); });
  return code;
}

Code MemoryTest::Publish(const std::string& exchange, const std::string& key,
                         const std::string& body, const std::string& message,
                         bool mandatory) {
  v1::Message parsed;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(message, &parsed));
  parsed.set_message_id(body.substr(0, 20));
  Code code = Code::kUnknown;
  transport_->Publish(
      {exchange, key, {EncodeProperties(parsed).value(), body}, mandatory},
      [&](const absl::Status& status) { code = status.code(); });
  return code;
}

void MemoryTest::Fill(const std::string& queue, const Strings& bodies) {
  for (const std::string& body : bodies) {
    EXPECT_EQ(Publish("", queue, body), Code::kOk);
  }
}

absl::StatusOr<uint64_t> MemoryTest::DeleteQueue(const std::string& queue,
                                                 bool force) {
  absl::StatusOr<uint64_t> result;
  transport_->DeleteQueue(queue, force, [&](auto got) { result = got; });
  return result;
}

int64_t MemoryTest::Count(const std::string& queue) {
  int64_t count = -1;
  transport_->GetQueue(queue, [&](const absl::StatusOr<QueueCounts>& counts) {
    if (counts.ok()) count = static_cast<int64_t>(counts->messages);
  });
  return count;
}

v1::TransportStatus MemoryTest::Describe() {
  v1::TransportStatus status;
  transport_->Describe(status);
  return status;
}

Reader& MemoryTest::Subscribe(const std::string& queue,
                              SubscribeOptions options,
                              const std::string& topology) {
  Reader& reader = readers_.emplace_back();
  reader.plan = {queue, TopologyOf(topology)};
  reader.subscription = transport_->Subscribe(std::move(options), reader);
  const auto heard = [&] {
    return reader.starts > 0 || !reader.interruptions.empty();
  };
  EXPECT_FALSE(heard());
  EXPECT_TRUE(loop_.RunUntil(heard));
  RunReady();
  return reader;
}

Strings MemoryTest::Drain(const std::string& queue) {
  Reader& reader = Subscribe(queue, {.no_ack = true});
  reader.subscription.reset();
  return reader.Bodies();
}

void MemoryTest::RunReady() {
  do {
    // Timers fire in order, so this one comes after all that are due.
    bool fired = false;
    Timer timer(loop_);
    timer.After(Duration::zero(), [&] { fired = true; });
    ASSERT_TRUE(loop_.RunUntil([&] { return fired; }));
    loop_.context().restart();
  } while (loop_.context().poll() > 0);
}

bool MemoryTest::AwaitDeliveries(const Reader& reader, size_t count) {
  return loop_.RunUntil([&] { return reader.deliveries.size() >= count; });
}

}  // namespace sidehare
