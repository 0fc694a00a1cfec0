#ifndef SIDEHARE_SRC_RECEIVER_H_
#define SIDEHARE_SRC_RECEIVER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "sidehare/consumer.h"
#include "sidehare/v1/patterns.pb.h"

namespace sidehare::client {

class Connection;
class Declarations;

// What a client's consumers share with it, and may keep after it has gone.
struct Shared {
  std::shared_ptr<Connection> connection;
  std::shared_ptr<Declarations> declarations;
  std::shared_ptr<Settler> settler;
};

template <typename D>
class Inbox : public Receiver<D> {
 public:
  // The message type if it is on the `sync` transport, else empty.
  virtual std::string sync_type() const = 0;
};

// As Client's Consume and Listen.
absl::StatusOr<std::shared_ptr<Inbox<v1::Delivery>>> OpenReceiver(
    Shared shared, v1::ConsumeRequest request);
absl::StatusOr<std::shared_ptr<Inbox<v1::Incoming>>> OpenReceiver(
    Shared shared, v1::ListenRequest request);

// Its position, if it came from a stream queue.
std::optional<int64_t> StreamOffset(const v1::Delivery& delivery);
inline std::optional<int64_t> StreamOffset(const v1::Incoming&) {
  return std::nullopt;
}

}  // namespace sidehare::client

#endif  // SIDEHARE_SRC_RECEIVER_H_
