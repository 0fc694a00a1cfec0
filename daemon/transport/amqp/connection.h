#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_CONNECTION_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_CONNECTION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "daemon/base/event_loop.h"
#include "daemon/config/config.h"
#include "daemon/transport/amqp/frames.h"
#include "daemon/transport/amqp/socket.h"

namespace sidehare::amqp {

class Channel;

// One AMQP connection: handshake, heartbeats, and frames to and from its
// channels. What is written during a turn of the loop leaves in one write.
// Its channels must be destroyed before it is.
class Connection : private Socket::Listener, private FrameReader::Handler {
 public:
  struct Events {
    Task opened;
    // Runs once, in a turn of its own, and may destroy the connection.
    Done closed;
    // writable() or has_free_channel() may have become true, or blocked() has
    // changed.
    Task flow = [] {};
  };

  // `role` ends the name that the broker shows for the connection.
  Connection(EventLoop& loop, const ConnectionConfig& config,
             BrokerAddress address, absl::string_view role, Events events);

  // Says goodbye, and is closed within a second whatever the broker does.
  void Close();

  // Takes a connection that has no more use, and closes it a little later, with
  // no more events. A broker that is closing all of its connections, as for
  // maintenance, gives up with an error if one goes before its turn.
  static void Dismiss(std::unique_ptr<Connection> connection);

  bool open() const { return state_ == State::kOpen; }
  // Whether more publishes should be written now.
  bool writable() const;
  // The broker's reason, while an alarm keeps it from reading this connection.
  const std::optional<std::string>& blocked() const { return blocked_; }
  size_t channel_max() const { return channel_max_; }
  bool has_free_channel() const { return channels_.size() < channel_max_; }
  size_t frame_max() const { return frame_max_; }
  // Empty where the broker takes the user from a certificate.
  const std::string& username() const { return address_.username; }
  // Whether a queue can have its own consumer timeout.
  bool has_queue_consumer_timeout() const { return queue_consumer_timeout_; }

 private:
  friend class Channel;
  enum class State : uint8_t { kOpening, kOpen, kClosing, kClosed };

  // For Channel.
  absl::StatusOr<uint16_t> Attach(Channel& channel);
  void Detach(uint16_t number);
  std::string& output();

  void OnConnected() override;
  void OnBytes(absl::string_view bytes) override;
  void OnWritten() override;
  void OnSocketError(absl::Status error) override;

  absl::Status OnMethod(uint16_t channel, amqp_method_number_t id,
                        absl::string_view arguments) override;
  absl::Status OnHeader(uint16_t channel, uint64_t body_size,
                        absl::string_view properties) override;
  absl::Status OnBody(uint16_t channel, absl::string_view part) override;

  absl::Status OnConnectionMethod(amqp_method_number_t id, const void* method);
  void OnChannelClose(uint16_t number, const amqp_channel_close_t& close);
  absl::Status LogIn(const amqp_connection_start_t& start);
  absl::Status Tune(const amqp_connection_tune_t& offer);
  Channel* Find(uint16_t number) const;
  void Beat();
  void Flush();
  void Fail(absl::Status error);

  EventLoop& loop_;
  const ConnectionConfig& config_;
  BrokerAddress address_;
  const std::string name_;
  Events events_;
  State state_ = State::kOpening;
  std::optional<std::string> blocked_;
  size_t frame_max_ = kMaxFrameBytes;
  uint16_t channel_max_ = 0;
  uint16_t last_channel_ = 0;
  bool queue_consumer_timeout_ = false;
  // Null while our close waits for its answer: the number is still in use.
  absl::flat_hash_map<uint16_t, Channel*> channels_;

  // Half heartbeat intervals since the last bytes arrived.
  int silent_beats_ = 0;
  Timer heartbeat_;
  Timer deadline_;

  FrameReader reader_;
  Pool pool_;
  std::string output_;
  DeferredTask flush_;
  std::unique_ptr<Socket> socket_;
  Lifetime lifetime_;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_CONNECTION_H_
