#include "daemon/server/http_server.h"

#include <http_parser.h>

#include <array>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/write.hpp>
#include <deque>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/loop_executor.h"

namespace sidehare {
namespace {

using asio::ip::tcp;

constexpr size_t kMaxConnections = 64;
constexpr size_t kMaxRequestBytes = size_t{16} << 10;
constexpr Duration kConnectionTime = std::chrono::seconds(10);
// For when the process is out of file descriptors.
constexpr Duration kAcceptPause = std::chrono::milliseconds(100);

// One connection. Its pending read or write keeps it alive.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(EventLoop& loop, tcp::socket socket, HttpServer::Handler& handler)
      : socket_(std::move(socket)), handler_(handler), deadline_(loop) {
    http_parser_init(&parser_, HTTP_REQUEST);
    parser_.data = this;
    deadline_.After(kConnectionTime, [this] { Close(); });
  }

  void Read() {
    socket_.async_read_some(asio::buffer(input_),
                            [self = shared_from_this()](
                                const asio::error_code& error, size_t size) {
                              if (!error) self->OnBytes(size);
                            });
  }

  void Close() {
    asio::error_code ignored;
    socket_.close(ignored);
  }

 private:
  static Exchange& Of(http_parser* parser) {
    return *static_cast<Exchange*>(parser->data);
  }

  void OnBytes(size_t size) {
    static constexpr http_parser_settings kSettings = {
        .on_url =
            [](http_parser* parser, const char* part, size_t length) {
              Of(parser).target_.append(part, length);
              return 0;
            },
        .on_headers_complete =
            [](http_parser* parser) {
              http_parser_pause(parser, 1);
              return 0;
            }};
    received_ += size;
    if (answered_) {
      if (received_ <= 4 * kMaxRequestBytes) Read();
      return;
    }
    http_parser_execute(&parser_, &kSettings, input_.data(), size);
    if (received_ > kMaxRequestBytes) {
      Send({.status = HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE,
            .body = "the request is over 16KiB\n"});
    } else if (parser_.http_errno == HPE_OK) {
      Read();
    } else {
      Send(Answer());
    }
  }

  HttpResponse Answer() {
    http_parser_url url = {};
    if (parser_.http_errno != HPE_PAUSED ||
        http_parser_parse_url(target_.data(), target_.size(), 0, &url) != 0) {
      return {.status = HTTP_STATUS_BAD_REQUEST,
              .body = "this port speaks plain HTTP/1.1\n"};
    }
    if (parser_.method != HTTP_GET && parser_.method != HTTP_HEAD) {
      return {.status = HTTP_STATUS_METHOD_NOT_ALLOWED, .body = "use GET\n"};
    }
    const auto& path = url.field_data[UF_PATH];
    return handler_(absl::string_view(target_).substr(path.off, path.len));
  }

  void Send(const HttpResponse& response) {
    answered_ = true;
    output_ = absl::StrCat(
        "HTTP/1.1 ", response.status, " ",
        http_status_str(static_cast<http_status>(response.status)),
        "\r\nAllow: GET, HEAD\r\nCache-Control: no-store\r\nConnection: close"
        "\r\nX-Content-Type-Options: nosniff\r\nContent-Type: ",
        response.content_type, "\r\nContent-Length: ", response.body.size(),
        "\r\n\r\n");
    if (parser_.method != HTTP_HEAD) output_ += response.body;
    asio::async_write(
        socket_, asio::buffer(output_),
        [self = shared_from_this()](asio::error_code error, size_t) {
          // Closing with input unread would reset the connection, and the
          // client might lose the answer.
          if (!error) self->socket_.shutdown(tcp::socket::shutdown_send, error);
          if (!error) self->Read();
        });
  }

  tcp::socket socket_;
  HttpServer::Handler& handler_;
  Timer deadline_;
  http_parser parser_;
  std::array<char, 2048> input_;
  size_t received_ = 0;
  std::string target_;
  bool answered_ = false;
  std::string output_;
};

class Listener : public HttpServer {
 public:
  // Throws what Asio does.
  Listener(EventLoop& loop, const ListenAddress& address, Handler handler)
      : loop_(loop),
        acceptor_(LoopExecutor(loop), Resolve(loop, address)),
        handler_(std::move(handler)),
        pause_(loop) {
    Accept();
  }

  ListenAddress address() const override {
    const tcp::endpoint bound = acceptor_.local_endpoint();
    return {.host = bound.address().to_string(), .port = bound.port()};
  }

 private:
  // Clients try each address of a name, and all of them have IPv4.
  static tcp::endpoint Resolve(EventLoop& loop, const ListenAddress& address) {
    const auto found = tcp::resolver(loop.context())
                           .resolve(address.host, std::to_string(address.port),
                                    tcp::resolver::numeric_service);
    for (const auto& entry : found) {
      if (entry.endpoint().address().is_v4()) return entry;
    }
    return *found.begin();
  }

  void Accept() {
    acceptor_.async_accept(
        [this](const asio::error_code& error, tcp::socket socket) {
          if (error) return pause_.After(kAcceptPause, [this] { Accept(); });
          std::erase_if(open_, [](const auto& each) { return each.expired(); });
          if (open_.size() == kMaxConnections) {
            open_.front().lock()->Close();
            open_.pop_front();
          }
          const auto exchange =
              std::make_shared<Exchange>(loop_, std::move(socket), handler_);
          open_.push_back(exchange);
          exchange->Read();
          Accept();
        });
  }

  EventLoop& loop_;
  tcp::acceptor acceptor_;
  Handler handler_;
  Timer pause_;
  // Oldest first.
  std::deque<std::weak_ptr<Exchange>> open_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Listen(
    EventLoop& loop, const ListenAddress& address, Handler handler) {
  try {
    return std::make_unique<Listener>(loop, address, std::move(handler));
  } catch (const std::system_error& error) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot listen on ", address.ToString(), ": ",
                     error.code().message(), "; change server.http"));
  }
}

}  // namespace sidehare
