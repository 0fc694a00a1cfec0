#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_SOCKET_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_SOCKET_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "daemon/base/event_loop.h"
#include "daemon/config/config.h"

namespace sidehare::amqp {

// A TCP or TLS connection to a broker. It always reads.
class Socket {
 public:
  // Called from the loop, never from inside a call to the socket, and not after
  // the socket is destroyed, which a listener may do at any time.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnConnected() = 0;
    virtual void OnBytes(absl::string_view bytes) = 0;
    virtual void OnWritten() = 0;
    virtual void OnSocketError(absl::Status error) = 0;
  };

  // Looks the host up, reads the TLS files and connects, all anew.
  Socket(EventLoop& loop, const BrokerAddress& address, const BrokerTls& tls,
         Listener& listener);
  ~Socket();

  // Takes `bytes` and leaves an empty buffer in their place. One at a time:
  // if it is writing() afterwards, OnWritten follows.
  void Write(std::string& bytes);
  bool writing() const;

 private:
  class Stream;
  std::shared_ptr<Stream> stream_;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_SOCKET_H_
