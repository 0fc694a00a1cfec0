#ifndef SIDEHARE_DAEMON_BUS_WORK_H_
#define SIDEHARE_DAEMON_BUS_WORK_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "daemon/bus/stamp.h"
#include "daemon/transport/transport.h"
#include "sidehare/v1/messaging.pb.h"

namespace sidehare {

// A delivery, from its arrival until it is settled.
struct Work {
  // The body that the application sees.
  const std::string& body() const {
    return view_has_body ? view->message().body() : inbound.content.body;
  }

  // As first published, with any stamp removed. Copies are made from this.
  Inbound inbound;
  // Of the dispatcher's subscription; an interruption ends it.
  uint64_t epoch = 0;
  uint32_t attempt = 1;
  // As in Stamp.
  int64_t unhandled_since = 0;

  // What the application sees, until it has been sent. The body is copied in
  // only for middleware.
  std::unique_ptr<v1::Delivery> view;
  bool view_has_body = false;
  // What a dispatcher's subclass sends in place of `view`, if it has its own.
  std::unique_ptr<google::protobuf::MessageLite> own_view;

  // The consumer's.
  uint64_t id = 0;
  size_t response_bytes = 0;
  TimePoint since;
  bool answering = false;
};

using WorkPtr = std::unique_ptr<Work>;

// Why a delivery was not done, and what should become of it.
struct Failure {
  v1::NackAction action = v1::NACK_ACTION_RETRY;
  std::string reason;
  // Replaces the retry strategy's.
  std::optional<Duration> delay;
};

// Shared by the failures of one Nack, which is answered when the last copy of
// this is gone: once each message has been stored, or is being held.
using Receipt = std::shared_ptr<Finally>;

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_WORK_H_
