#ifndef SIDEHARE_SRC_SETTLER_H_
#define SIDEHARE_SRC_SETTLER_H_

#include <memory>

#include "absl/status/status.h"
#include "sidehare/v1/messaging.pb.h"
#include "src/acks.h"

namespace sidehare::client {

class Connection;

// Tells the daemon what became of deliveries. No call is repeated: if the
// daemon has gone, so have its deliveries, which then come again. Thread-safe.
class Settler {
 public:
  explicit Settler(std::shared_ptr<Connection> connection);

  Acks& acks() { return acks_; }

  // These wait for the daemon.
  absl::Status Send(const v1::NackRequest& request);
  absl::Status Send(const v1::ReplyRequest& request);
  absl::Status Send(const v1::StopConsumerRequest& request);

 private:
  const std::shared_ptr<Connection> connection_;
  Acks acks_;
};

}  // namespace sidehare::client

#endif  // SIDEHARE_SRC_SETTLER_H_
