#include "daemon/transport/amqp/socket.h"

#include <asio/connect.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ssl.hpp>
#include <asio/write.hpp>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/loop_executor.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"

namespace sidehare::amqp {
namespace {

using asio::ip::tcp;

constexpr size_t kReadBytes = size_t{256} << 10;
// A write buffer that one large message has grown past this is given back.
constexpr size_t kKeptWriteBytes = size_t{4} << 20;

void Recycle(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > kKeptWriteBytes) buffer.shrink_to_fit();
}

// Without the path, where people put the key itself by mistake.
absl::Status FileError(absl::string_view key, const asio::error_code& error) {
  if (!error) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("cannot use tls.", key,
                   ", which must be a readable PEM file: ", error.message()));
}

absl::Status LoadTlsFiles(const BrokerTls& tls, asio::ssl::context& context) {
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  context.set_verify_mode(asio::ssl::verify_peer);
  // OpenSSL would otherwise ask the terminal for an encrypted key's password.
  context.set_password_callback([](auto...) { return std::string(); });
  asio::error_code error;
  RETURN_IF_ERROR(
      FileError("ca_file", tls.ca_file.empty()
                               ? context.set_default_verify_paths(error)
                               : context.load_verify_file(tls.ca_file, error)));
  if (tls.cert_file.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(FileError(
      "cert_file", context.use_certificate_chain_file(tls.cert_file, error)));
  return FileError(
      "key_file", context.use_private_key_file(tls.key_file,
                                               asio::ssl::context::pem, error));
}

absl::Status ExpectPeerName(SSL* ssl, const std::string& name) {
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name.c_str()) == 1) {
    return absl::OkStatus();
  }
  if (SSL_set1_host(ssl, name.c_str()) == 1 &&
      SSL_set_tlsext_host_name(ssl, name.c_str()) == 1) {
    return absl::OkStatus();
  }
  return absl::UnavailableError(
      absl::StrCat(Quoted(name), " cannot be a TLS server name"));
}

}  // namespace

// Shared with the operations in progress, which outlive the Socket.
class Socket::Stream : public std::enable_shared_from_this<Stream> {
 public:
  Stream(EventLoop& loop, Listener& listener)
      : listener_(&listener),
        resolver_(LoopExecutor(loop)),
        tcp_(LoopExecutor(loop)) {}

  void Connect(const BrokerAddress& address, const BrokerTls& tls) {
    if (address.tls) {
      if (absl::Status status = PrepareTls(address, tls); !status.ok()) {
        asio::post(tcp_.get_executor(), [self = shared_from_this(), status] {
          if (self->listener_ == nullptr) return;
          self->listener_->OnSocketError(status);
        });
        return;
      }
    }
    resolver_.async_resolve(
        address.host, std::to_string(address.port),
        tcp::resolver::numeric_service,
        Then("cannot look the host up",
             [this](const tcp::resolver::results_type& endpoints) {
               asio::async_connect(
                   tcp_, endpoints,
                   Then("cannot connect",
                        [this](const tcp::endpoint&) { Secure(); }));
             }));
  }

  void Write(std::string& bytes) {
    // Most writes go whole, and then need no handler to wake Asio's thread. One
    // that fails here fails again below.
    asio::error_code ignored;
    const size_t sent =
        tls_ ? 0 : tcp_.write_some(asio::buffer(bytes), ignored);
    if (sent == bytes.size()) return Recycle(bytes);
    output_.swap(bytes);
    auto written = Then("connection lost", [this](size_t) {
      Recycle(output_);
      listener_->OnWritten();
    });
    // Asio's default would cut a write into 64 KiB pieces.
    const auto all = [](const asio::error_code& error, size_t) {
      return error ? 0 : kKeptWriteBytes;
    };
    if (tls_) {
      asio::async_write(*tls_, asio::buffer(output_), std::move(written));
    } else {
      asio::async_write(tcp_, asio::buffer(output_) + sent, all,
                        std::move(written));
    }
  }

  bool writing() const { return !output_.empty(); }

  void Close() {
    listener_ = nullptr;
    resolver_.cancel();
    asio::error_code ignored;
    tcp_.close(ignored);
  }

 private:
  // A completion handler that runs `next`, or reports `failure`.
  template <typename Next>
  struct Handler {
    template <typename... Results>
    void operator()(const asio::error_code& error, const Results&... results) {
      if (stream->listener_ == nullptr) return;
      if (error) return stream->Fail(failure, error);
      next(results...);
    }

    std::shared_ptr<Stream> stream;
    const char* failure;
    Next next;
  };

  template <typename Next>
  Handler<Next> Then(const char* failure, Next next) {
    return {shared_from_this(), failure, std::move(next)};
  }

  absl::Status PrepareTls(const BrokerAddress& address, const BrokerTls& tls) {
    asio::ssl::context context(asio::ssl::context::tls_client);
    RETURN_IF_ERROR(LoadTlsFiles(tls, context));
    tls_.emplace(tcp_, tls_context_.emplace(std::move(context)));
    return ExpectPeerName(tls_->native_handle(), tls.server_name.empty()
                                                     ? address.host
                                                     : tls.server_name);
  }

  void Secure() {
    asio::error_code ignored;
    tcp_.set_option(tcp::no_delay(true), ignored);
    tcp_.set_option(tcp::socket::keep_alive(true), ignored);
    tcp_.non_blocking(true, ignored);
    if (!tls_) return Begin();
    tls_->async_handshake(asio::ssl::stream_base::client,
                          Then("TLS handshake failed", [this] { Begin(); }));
  }

  void Begin() {
    Read();
    listener_->OnConnected();
  }

  void Read() {
    auto received = Then("connection lost", [this](size_t size) {
      listener_->OnBytes({input_.get(), size});
      if (listener_ != nullptr) Read();
    });
    const auto buffer = asio::buffer(input_.get(), kReadBytes);
    if (tls_) {
      tls_->async_read_some(buffer, std::move(received));
    } else {
      tcp_.async_read_some(buffer, std::move(received));
    }
  }

  void Fail(const char* failure, const asio::error_code& error) {
    std::string cause = error.message();
    const int64_t verdict =
        tls_ ? SSL_get_verify_result(tls_->native_handle()) : X509_V_OK;
    if (verdict != X509_V_OK) cause = X509_verify_cert_error_string(verdict);
    listener_->OnSocketError(
        absl::UnavailableError(absl::StrCat(failure, ": ", cause)));
  }

  Listener* listener_;
  tcp::resolver resolver_;
  tcp::socket tcp_;
  std::optional<asio::ssl::context> tls_context_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  // Left uninitialised, so that pages never read into are never resident.
  std::unique_ptr<char[]> input_ =
      std::make_unique_for_overwrite<char[]>(kReadBytes);
  std::string output_;
};

Socket::Socket(EventLoop& loop, const BrokerAddress& address,
               const BrokerTls& tls, Listener& listener)
    : stream_(std::make_shared<Stream>(loop, listener)) {
  stream_->Connect(address, tls);
}

Socket::~Socket() { stream_->Close(); }

void Socket::Write(std::string& bytes) { stream_->Write(bytes); }

bool Socket::writing() const { return stream_->writing(); }

}  // namespace sidehare::amqp
