#include "daemon/transport/amqp/connection.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "daemon/base/bom.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/transport/amqp/broker_error.h"
#include "daemon/transport/amqp/channel.h"
#include "daemon/wire/field_table.h"
#include "sidehare/version.h"

namespace sidehare::amqp {
namespace {

// Publishes past this stay unsent, so that a timeout can say so.
constexpr size_t kMaxUnwrittenBytes = size_t{512} << 10;
constexpr size_t kMaxCredentialBytes = size_t{60} << 10;
constexpr uint16_t kDefaultChannelMax = 2047;
constexpr Duration kDismissalTime = std::chrono::milliseconds(200);
constexpr Duration kCloseTimeout = std::chrono::seconds(1);

// Replaces `value` with the file's first line, if there is a file. An error
// leaves the path out, since people put the secret itself there by mistake.
absl::Status ReadCredential(absl::string_view key, const std::string& path,
                            std::string& value) {
  if (!path.empty()) {
    std::ifstream file(path);
    std::string line;
    if (!std::getline(file, line)) {
      return absl::UnavailableError(absl::StrCat(
          "cannot read ", key, "_file: ",
          file.eof() ? "it is empty" : std::generic_category().message(errno)));
    }
    value = std::string(absl::StripSuffix(WithoutBom(line), "\r"));
  }
  if (value.size() <= kMaxCredentialBytes) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("the ", key, " is over 60KiB"));
}

Arguments ClientProperties(const std::string& name) {
  Arguments properties;
  properties["product"].set_string_value("sidehare");
  properties["version"].set_string_value(SIDEHARE_VERSION);
  properties["connection_name"].set_string_value(name);
  Arguments& capabilities =
      *properties["capabilities"].mutable_table_value()->mutable_fields();
  for (const char* capability :
       {"authentication_failure_close", "basic.nack", "connection.blocked",
        "consumer_cancel_notify", "exchange_exchange_bindings",
        "publisher_confirms"}) {
    capabilities[capability].set_bool_value(true);
  }
  return properties;
}

// Major and minor; zeros if the broker doesn't say.
std::pair<int, int> BrokerVersion(const amqp_table_t& server_properties) {
  Arguments properties;
  if (!FromFieldTable(server_properties, properties).ok()) return {};
  const std::vector<absl::string_view> parts =
      absl::StrSplit(properties["version"].string_value(), '.');
  std::pair<int, int> version;
  if (parts.size() < 2 || !absl::SimpleAtoi(parts[0], &version.first) ||
      !absl::SimpleAtoi(parts[1], &version.second)) {
    return {};
  }
  return version;
}

}  // namespace

Connection::Connection(EventLoop& loop, const ConnectionConfig& config,
                       BrokerAddress address, absl::string_view role,
                       Events events)
    : loop_(loop),
      config_(config),
      address_(std::move(address)),
      name_(absl::StrCat(CutUtf8(config.name, 255), " (", role, ")")),
      events_(std::move(events)),
      heartbeat_(loop),
      deadline_(loop),
      flush_(loop, [this] { Flush(); }),
      socket_(std::make_unique<Socket>(loop, address_, config.tls,
                                       static_cast<Socket::Listener&>(*this))) {
  deadline_.After(address_.connect_timeout, [this] {
    Fail(absl::UnavailableError(absl::StrCat(
        "not connected after ", FormatDuration(address_.connect_timeout))));
  });
}

void Connection::Close() {
  if (state_ != State::kOpen) return Fail(absl::CancelledError("closed"));
  amqp_connection_close_t close = {.reply_code = AMQP_REPLY_SUCCESS};
  AppendSmallMethod(0, AMQP_CONNECTION_CLOSE_METHOD, &close, output());
  state_ = State::kClosing;
  // A blocked connection is not read, so it gets no answer.
  deadline_.After(kCloseTimeout,
                  [this] { Fail(absl::CancelledError("closed")); });
}

void Connection::Dismiss(std::unique_ptr<Connection> connection) {
  if (connection == nullptr || !connection->open()) return;
  Connection& dismissed = *connection;
  dismissed.events_ = {
      .closed = [owner = std::move(connection)](const absl::Status&) {}};
  dismissed.deadline_.After(kDismissalTime,
                            [&dismissed] { dismissed.Close(); });
}

bool Connection::writable() const {
  return open() && !blocked_ && output_.size() < kMaxUnwrittenBytes;
}

absl::StatusOr<uint16_t> Connection::Attach(Channel& channel) {
  if (!has_free_channel()) {
    return absl::ResourceExhaustedError(
        absl::StrCat("all ", channel_max_,
                     " channels that the broker allows a connection are in "
                     "use; raise its channel_max"));
  }
  do {
    last_channel_ = last_channel_ % channel_max_ + 1;
  } while (!channels_.emplace(last_channel_, &channel).second);
  return last_channel_;
}

void Connection::Detach(uint16_t number) {
  channels_[number] = nullptr;
  if (!open()) return;
  amqp_channel_close_t close = {.reply_code = AMQP_REPLY_SUCCESS};
  AppendSmallMethod(number, AMQP_CHANNEL_CLOSE_METHOD, &close, output());
}

std::string& Connection::output() {
  flush_.Schedule();
  return output_;
}

void Connection::OnConnected() { output().append("AMQP\0\0\x09\x01", 8); }

void Connection::OnBytes(absl::string_view bytes) {
  silent_beats_ = 0;
  if (absl::Status status = reader_.Feed(bytes, *this); !status.ok()) {
    Fail(std::move(status));
  }
}

void Connection::OnWritten() { Flush(); }

void Connection::OnSocketError(absl::Status error) { Fail(std::move(error)); }

absl::Status Connection::OnMethod(uint16_t channel, amqp_method_number_t id,
                                  absl::string_view arguments) {
  // Only the greeting has a table. The codec has no limit on nesting, so its
  // size must be one.
  constexpr size_t kLargestMethod = 8192;
  pool_.Recycle();
  void* method = nullptr;
  if (arguments.size() > kLargestMethod ||
      amqp_decode_method(id, pool_.get(), AsBytes(arguments), &method) < 0) {
    return absl::UnavailableError("the broker sent an unreadable method");
  }
  if (channel == 0) return OnConnectionMethod(id, method);
  if (id == AMQP_CHANNEL_CLOSE_METHOD) {
    OnChannelClose(channel, *static_cast<amqp_channel_close_t*>(method));
  } else if (Channel* const target = Find(channel)) {
    target->OnMethod(id, method);
  } else if (id == AMQP_CHANNEL_CLOSE_OK_METHOD) {
    const bool was_full = !has_free_channel();
    channels_.erase(channel);
    if (was_full) events_.flow();
  }
  return absl::OkStatus();
}

absl::Status Connection::OnHeader(uint16_t channel, uint64_t body_size,
                                  absl::string_view properties) {
  Channel* const target = Find(channel);
  return target == nullptr ? absl::OkStatus()
                           : target->OnHeader(body_size, properties);
}

absl::Status Connection::OnBody(uint16_t channel, absl::string_view part) {
  Channel* const target = Find(channel);
  return target == nullptr ? absl::OkStatus() : target->OnBody(part);
}

absl::Status Connection::OnConnectionMethod(amqp_method_number_t id,
                                            const void* method) {
  switch (id) {
    case AMQP_CONNECTION_START_METHOD:
      return LogIn(*static_cast<const amqp_connection_start_t*>(method));
    case AMQP_CONNECTION_TUNE_METHOD:
      return Tune(*static_cast<const amqp_connection_tune_t*>(method));
    case AMQP_CONNECTION_OPEN_OK_METHOD:
      if (state_ != State::kOpening || channel_max_ == 0) break;
      state_ = State::kOpen;
      deadline_.Cancel();
      events_.opened();
      return absl::OkStatus();
    case AMQP_CONNECTION_BLOCKED_METHOD:
      blocked_ = ToUtf8(AsView(
          static_cast<const amqp_connection_blocked_t*>(method)->reason));
      events_.flow();
      return absl::OkStatus();
    case AMQP_CONNECTION_UNBLOCKED_METHOD:
      blocked_.reset();
      events_.flow();
      return absl::OkStatus();
    case AMQP_CONNECTION_CLOSE_METHOD: {
      const auto* close = static_cast<const amqp_connection_close_t*>(method);
      amqp_connection_close_ok_t ok = {};
      AppendSmallMethod(0, AMQP_CONNECTION_CLOSE_OK_METHOD, &ok, output_);
      if (!socket_->writing()) socket_->Write(output_);
      return BrokerError(close->reply_code, AsView(close->reply_text));
    }
    case AMQP_CONNECTION_CLOSE_OK_METHOD:
      return absl::CancelledError("closed");
    default:
      break;
  }
  return absl::UnavailableError("the broker sent an unexpected method");
}

void Connection::OnChannelClose(uint16_t number,
                                const amqp_channel_close_t& close) {
  amqp_channel_close_ok_t ok = {};
  AppendSmallMethod(number, AMQP_CHANNEL_CLOSE_OK_METHOD, &ok, output());
  // If our own close crossed this one, it is still answered.
  Channel* const channel = Find(number);
  if (channel == nullptr) return;
  channels_.erase(number);
  channel->OnClosed(BrokerError(close.reply_code, AsView(close.reply_text)));
}

absl::Status Connection::LogIn(const amqp_connection_start_t& start) {
  queue_consumer_timeout_ =
      BrokerVersion(start.server_properties) >= std::pair(3, 12);
  const absl::string_view mechanism =
      config_.external_auth ? "EXTERNAL" : "PLAIN";
  const std::vector<absl::string_view> offered =
      absl::StrSplit(AsView(start.mechanisms), ' ');
  if (std::ranges::count(offered, mechanism) == 0) {
    return absl::UnavailableError(absl::StrCat(
        "the broker does not offer ", mechanism, " authentication, only ",
        Quoted(AsView(start.mechanisms))));
  }
  std::string response;
  if (config_.external_auth) {
    address_.username.clear();
  } else {
    RETURN_IF_ERROR(
        ReadCredential("username", config_.username_file, address_.username));
    RETURN_IF_ERROR(
        ReadCredential("password", config_.password_file, address_.password));
    response = '\0' + address_.username + '\0' + address_.password;
  }
  const Arguments properties = ClientProperties(name_);
  amqp_connection_start_ok_t ok = {
      .client_properties = ToFieldTable(properties, pool_),
      .mechanism = AsBytes(mechanism),
      .response = AsBytes(response),
      .locale = AsBytes("en_US")};
  AppendMethod(0, EncodeMethod(AMQP_CONNECTION_START_OK_METHOD, &ok), output());
  return absl::OkStatus();
}

absl::Status Connection::Tune(const amqp_connection_tune_t& offer) {
  if (offer.frame_max != 0) {
    if (offer.frame_max < AMQP_FRAME_MIN_SIZE) {
      return absl::UnavailableError(absl::StrCat(
          "the broker offers frames of ", offer.frame_max,
          " bytes; raise its frame_max to ", AMQP_FRAME_MIN_SIZE, " or more"));
    }
    frame_max_ = std::min<size_t>(offer.frame_max, kMaxFrameBytes);
  }
  channel_max_ =
      offer.channel_max == 0 ? kDefaultChannelMax : offer.channel_max;
  const auto seconds = static_cast<uint16_t>(std::min<int64_t>(
      std::chrono::ceil<std::chrono::seconds>(address_.heartbeat).count(),
      UINT16_MAX));
  address_.heartbeat = std::chrono::seconds(seconds);
  amqp_connection_tune_ok_t ok = {
      .channel_max = channel_max_,
      .frame_max = static_cast<uint32_t>(frame_max_),
      .heartbeat = seconds};
  AppendSmallMethod(0, AMQP_CONNECTION_TUNE_OK_METHOD, &ok, output());
  RETURN_IF_ERROR(ValidateName("virtual host", address_.vhost));
  amqp_connection_open_t open = {.virtual_host = AsBytes(address_.vhost)};
  AppendSmallMethod(0, AMQP_CONNECTION_OPEN_METHOD, &open, output());
  if (seconds != 0)
    heartbeat_.After(address_.heartbeat / 2, [this] { Beat(); });
  return absl::OkStatus();
}

Channel* Connection::Find(uint16_t number) const {
  const auto found = channels_.find(number);
  return found == channels_.end() ? nullptr : found->second;
}

// Only silence counts against the broker: under an alarm our writes stall while
// its heartbeats go on.
void Connection::Beat() {
  if (++silent_beats_ > 4) {
    return Fail(absl::UnavailableError(
        absl::StrCat("no heartbeat from the broker in ",
                     FormatDuration(2 * address_.heartbeat))));
  }
  if (output_.empty()) AppendHeartbeat(output());
  heartbeat_.After(address_.heartbeat / 2, [this] { Beat(); });
}

void Connection::Flush() {
  if (socket_ == nullptr || socket_->writing() || output_.empty()) return;
  const bool was_full = output_.size() >= kMaxUnwrittenBytes;
  socket_->Write(output_);
  if (was_full) events_.flow();
}

void Connection::Fail(absl::Status error) {
  if (state_ == State::kClosed) return;
  state_ = State::kClosed;
  socket_.reset();
  heartbeat_.Cancel();
  deadline_.Cancel();
  loop_.Post(lifetime_.Guard([this, error = std::move(error)] {
    std::exchange(events_.closed, nullptr)(error);
  }));
}

}  // namespace sidehare::amqp
