#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_CONNECTOR_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_CONNECTOR_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "daemon/base/event_loop.h"
#include "daemon/base/limited_log.h"
#include "daemon/config/config.h"
#include "daemon/transport/amqp/connection.h"

namespace sidehare::amqp {

// Keeps a publishing and a consuming connection to one host of the list, for
// ever. They are two because a broker under an alarm stops reading the acks of
// a connection that publishes. They come and go together, so that start and
// every reconnect are one path.
class Connector {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnUp() = 0;
    // Every channel must be destroyed here.
    virtual void OnDown(const absl::Status& why) = 0;
    // As Connection::Events::flow, for the publishing connection.
    virtual void OnFlow() = 0;
  };

  Connector(EventLoop& loop, const TransportConfig& config, Listener& listener);

  // For good.
  void Close(Task done);

  bool up() const { return up_; }
  // Only while up.
  Connection& publishing() const { return *publishing_; }
  Connection& consuming() const { return *consuming_; }

  // The host in use or being tried.
  const BrokerAddress& address() const;
  // How often it has come up.
  uint64_t connects() const { return connects_; }
  // Why it is not up.
  const std::string& problem() const { return problem_; }

 private:
  void Connect();
  void OnOpened();
  void OnClosed(const absl::Status& why);
  void OnFlow();
  Duration PauseAfterLoss();
  Duration PauseAfterFailure();

  EventLoop& loop_;
  const TransportConfig& config_;
  Listener& listener_;
  std::unique_ptr<Connection> publishing_;
  std::unique_ptr<Connection> consuming_;
  size_t host_ = 0;
  bool up_ = false;
  bool blocked_ = false;
  uint64_t connects_ = 0;
  TimePoint up_since_;
  // Tries that have failed, and connections that did not last, in a row.
  uint32_t failures_ = 0;
  uint32_t brief_connects_ = 0;
  std::string problem_ = "not connected yet";
  TimePoint next_log_;
  LimitedLog log_{/*lines_per_minute=*/20};
  Timer retry_;
  Task closed_;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_CONNECTOR_H_
