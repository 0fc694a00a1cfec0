#include "tests/bench/peers/native/amqp_link.h"

#include <poll.h>

#include <algorithm>

#if __has_include(<rabbitmq-c/tcp_socket.h>)
#include <rabbitmq-c/ssl_socket.h>
#include <rabbitmq-c/tcp_socket.h>
#else
#include <amqp_ssl_socket.h>
#include <amqp_tcp_socket.h>
#endif

namespace sidehare::bench {
namespace {

void CheckReply(const amqp_rpc_reply_t& reply, absl::string_view otherwise) {
  if (reply.reply_type != AMQP_RESPONSE_NORMAL) Die(otherwise);
}

class OrdinaryLink : public Link {
 public:
  explicit OrdinaryLink(amqp_connection_state_t connection)
      : connection_(connection) {}
  ~OrdinaryLink() override { ReleaseMessage(); }

  void Publish(amqp_bytes_t queue, amqp_basic_properties_t& properties,
               amqp_bytes_t body) override {
    Checked(amqp_basic_publish(connection_, kChannel, amqp_empty_bytes, queue,
                               /*mandatory=*/1, /*immediate=*/0, &properties,
                               body));
  }

  void Send(amqp_method_number_t id, void* arguments) override {
    Checked(amqp_send_method(connection_, kChannel, id, arguments));
  }

  std::optional<Arrival> Next(Deadline deadline) override {
    ReleaseMessage();
    amqp_maybe_release_buffers(connection_);
    // The library's own timeout counts whole milliseconds.
    if (deadline && !amqp_frames_enqueued(connection_) &&
        !amqp_data_in_buffer(connection_) &&
        !AwaitReadable(amqp_get_sockfd(connection_), deadline)) {
      return std::nullopt;
    }
    amqp_frame_t frame;
    Checked(amqp_simple_wait_frame(connection_, &frame));
    const amqp_method_t method = frame.payload.method;
    if (method.id != AMQP_BASIC_DELIVER_METHOD) return Arrival{method};
    amqp_message_t& message = message_.emplace();
    CheckReply(amqp_read_message(connection_, kChannel, &message, 0),
               "a delivery broke off");
    return Arrival{method, &message.properties, message.body.len};
  }

 private:
  void ReleaseMessage() {
    if (message_) amqp_destroy_message(&*message_);
    message_.reset();
  }

  amqp_connection_state_t connection_;
  std::optional<amqp_message_t> message_;
};

}  // namespace

int Checked(int result) {
  if (result < 0) Die(amqp_error_string2(result));
  return result;
}

amqp_connection_state_t Connect(const Settings& settings) {
  std::string dsn = settings.dsn;
  amqp_connection_info broker;
  Checked(amqp_parse_url(dsn.data(), &broker));
  amqp_connection_state_t connection = amqp_new_connection();
  amqp_socket_t* const socket = broker.ssl ? amqp_ssl_socket_new(connection)
                                           : amqp_tcp_socket_new(connection);
  if (broker.ssl) {
    Checked(amqp_ssl_socket_set_cacert(socket, settings.ca_file.c_str()));
  }
  Checked(amqp_socket_open(socket, broker.host, broker.port));
  CheckReply(amqp_login(connection, broker.vhost, 0, kFrameMax, 0,
                        AMQP_SASL_METHOD_PLAIN, broker.user, broker.password),
             "the broker refused the login");
  amqp_channel_open(connection, kChannel);
  CheckReply(amqp_get_rpc_reply(connection), "the broker refused a channel");
  return connection;
}

bool AwaitReadable(int socket, Deadline deadline) {
  pollfd wanted = {.fd = socket, .events = POLLIN};
  if (!deadline) return ppoll(&wanted, 1, nullptr, nullptr) > 0;
  const int64_t left = std::max<int64_t>(
      0, std::chrono::nanoseconds(*deadline - Clock::now()).count());
  const timespec timeout = {left / 1000000000, left % 1000000000};
  return ppoll(&wanted, 1, &timeout, nullptr) > 0;
}

std::unique_ptr<Link> NewOrdinaryLink(amqp_connection_state_t connection) {
  return std::make_unique<OrdinaryLink>(connection);
}

}  // namespace sidehare::bench
