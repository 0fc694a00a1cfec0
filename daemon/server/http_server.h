#ifndef SIDEHARE_DAEMON_SERVER_HTTP_SERVER_H_
#define SIDEHARE_DAEMON_SERVER_HTTP_SERVER_H_

#include <memory>
#include <string>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "daemon/base/event_loop.h"
#include "daemon/config/listen_address.h"

namespace sidehare {

struct HttpResponse {
  int status = 200;
  absl::string_view content_type = "text/plain; charset=utf-8";
  std::string body;
};

// Answers GET and HEAD, one request a connection. It runs on the loop, so an
// answer proves that the loop is alive, and a slow client holds no thread:
// only a place among a bounded few, of which the oldest makes way.
class HttpServer {
 public:
  // Takes the path, without the query.
  using Handler = absl::AnyInvocable<HttpResponse(absl::string_view path)>;

  // The result must live for as long as the loop runs.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Listen(
      EventLoop& loop, const ListenAddress& address, Handler handler);

  virtual ~HttpServer() = default;

  // With the port that was chosen for a port of 0.
  virtual ListenAddress address() const = 0;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_HTTP_SERVER_H_
