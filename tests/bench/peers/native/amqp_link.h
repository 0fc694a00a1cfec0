#ifndef SIDEHARE_TESTS_BENCH_PEERS_NATIVE_AMQP_LINK_H_
#define SIDEHARE_TESTS_BENCH_PEERS_NATIVE_AMQP_LINK_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "daemon/wire/rabbitmq_c.h"
#include "tests/bench/peers/native/load.h"

namespace sidehare::bench {

inline constexpr amqp_channel_t kChannel = 1;
inline constexpr int kFrameMax = 131072;

// A method from the broker. Its pointers last until the next call of Next.
struct Arrival {
  amqp_method_t method;
  // For basic.deliver.
  const amqp_basic_properties_t* properties = nullptr;
  uint64_t body_size = 0;
};

// One channel to the broker. Any failure ends the program.
class Link {
 public:
  virtual ~Link() = default;

  // To the default exchange, as mandatory.
  virtual void Publish(amqp_bytes_t queue, amqp_basic_properties_t& properties,
                       amqp_bytes_t body) = 0;
  virtual void Send(amqp_method_number_t id, void* arguments) = 0;
  // Returns nothing if the deadline passes first.
  virtual std::optional<Arrival> Next(Deadline deadline) = 0;
};

// Logs in and opens kChannel, with heartbeats off.
amqp_connection_state_t Connect(const Settings& settings);

// Returns false if the deadline passes first.
bool AwaitReadable(int socket, Deadline deadline);

// Passes on a result of rabbitmq-c, unless it is an error.
int Checked(int result);

// rabbitmq-c's ordinary calls.
std::unique_ptr<Link> NewOrdinaryLink(amqp_connection_state_t connection);

// Takes over the socket, and uses rabbitmq-c only as a codec. It writes when it
// has nothing left to read, and copies no body that it receives.
std::unique_ptr<Link> NewCeilingLink(amqp_connection_state_t connection);

}  // namespace sidehare::bench

#endif  // SIDEHARE_TESTS_BENCH_PEERS_NATIVE_AMQP_LINK_H_
