// The yardstick for the daemon, so it shares none of the daemon's framing.

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "tests/bench/peers/native/amqp_link.h"

namespace sidehare::bench {
namespace {

// Type, channel and size.
constexpr size_t kPrefixBytes = 7;
constexpr size_t kMethodIdBytes = 4;
// Class, weight and body size.
constexpr size_t kHeaderFixedBytes = 12;
constexpr size_t kMaxPayload = kFrameMax - kPrefixBytes - 1;
// The broker starts on one write while the next is encoded.
constexpr size_t kWriteBytes = size_t{64} << 10;

void PutBigEndian(uint64_t value, size_t bytes, char* out) {
  for (size_t i = bytes; i-- > 0; value >>= 8)
    out[i] = static_cast<char>(value);
}

uint64_t GetBigEndian(const char* in, size_t bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes; ++i) {
    value = value << 8 | static_cast<uint8_t>(in[i]);
  }
  return value;
}

class CeilingLink : public Link {
 public:
  explicit CeilingLink(int socket) : socket_(socket) {
    fcntl(socket_, F_SETFL, 0);  // Blocking calls need no poll.
  }

  void Publish(amqp_bytes_t queue, amqp_basic_properties_t& properties,
               amqp_bytes_t body) override {
    amqp_basic_publish_t publish = {.routing_key = queue, .mandatory = 1};
    Send(AMQP_BASIC_PUBLISH_METHOD, &publish);

    PutBigEndian(uint32_t{AMQP_BASIC_CLASS} << 16, 4, payload());
    PutBigEndian(body.len, 8, payload() + 4);
    EndFrame(AMQP_FRAME_HEADER,
             kHeaderFixedBytes +
                 Checked(amqp_encode_properties(AMQP_BASIC_CLASS, &properties,
                                                RoomAfter(kHeaderFixedBytes))));

    for (size_t at = 0; at < body.len; at += kMaxPayload) {
      EndFrame(AMQP_FRAME_BODY, AsView(body).copy(payload(), kMaxPayload, at));
    }
  }

  void Send(amqp_method_number_t id, void* arguments) override {
    PutBigEndian(id, kMethodIdBytes, payload());
    EndFrame(AMQP_FRAME_METHOD,
             kMethodIdBytes + Checked(amqp_encode_method(
                                  id, arguments, RoomAfter(kMethodIdBytes))));
  }

  std::optional<Arrival> Next(Deadline deadline) override {
    if (deadline && read_at_ == read_end_) {
      Flush();
      if (!AwaitReadable(socket_, deadline)) return std::nullopt;
    }
    pool_.Recycle();
    // The method and the header are copied, since reading on moves the input.
    const absl::string_view method = NextPayload();
    method_.assign(method.data(), method.size());
    Arrival arrival;
    arrival.method.id = GetBigEndian(method_.data(), kMethodIdBytes);
    Checked(amqp_decode_method(
        arrival.method.id, pool_.get(),
        AsBytes(absl::string_view(method_).substr(kMethodIdBytes)),
        &arrival.method.decoded));
    if (arrival.method.id != AMQP_BASIC_DELIVER_METHOD) return arrival;

    const absl::string_view header = NextPayload();
    header_.assign(header.data(), header.size());
    arrival.body_size = GetBigEndian(&header_[4], 8);
    void* properties = nullptr;
    Checked(amqp_decode_properties(
        AMQP_BASIC_CLASS, pool_.get(),
        AsBytes(absl::string_view(header_).substr(kHeaderFixedBytes)),
        &properties));
    arrival.properties = static_cast<amqp_basic_properties_t*>(properties);
    for (uint64_t got = 0; got < arrival.body_size;) {
      got += NextPayload().size();
    }
    return arrival;
  }

 private:
  // Of the frame being written. There is always room for a whole one.
  char* payload() { return &output_[written_ + kPrefixBytes]; }

  amqp_bytes_t RoomAfter(size_t used) {
    return {kMaxPayload - used, payload() + used};
  }

  void EndFrame(uint8_t type, size_t size) {
    PutBigEndian(type, 1, &output_[written_]);
    PutBigEndian(kChannel, 2, &output_[written_ + 1]);
    PutBigEndian(size, 4, &output_[written_ + 3]);
    payload()[size] = static_cast<char>(AMQP_FRAME_END);
    written_ += kPrefixBytes + size + 1;
    if (written_ >= kWriteBytes) Flush();
  }

  void Flush() {
    for (size_t at = 0; at < written_;) {
      const ssize_t sent =
          send(socket_, &output_[at], written_ - at, MSG_NOSIGNAL);
      if (sent < 0) Die("the broker closed the connection");
      at += sent;
    }
    written_ = 0;
  }

  absl::string_view NextPayload() {
    Need(kPrefixBytes);
    const size_t size = GetBigEndian(&input_[read_at_ + 3], 4);
    Need(kPrefixBytes + size + 1);
    const char* const start = &input_[read_at_ + kPrefixBytes];
    read_at_ += kPrefixBytes + size + 1;
    return {start, size};
  }

  void Need(size_t bytes) {
    while (read_end_ - read_at_ < bytes) {
      Flush();
      std::memmove(input_.data(), input_.data() + read_at_,
                   read_end_ - read_at_);
      read_end_ -= std::exchange(read_at_, 0);
      const ssize_t got =
          recv(socket_, &input_[read_end_], input_.size() - read_end_, 0);
      if (got <= 0) Die("the broker closed the connection");
      read_end_ += got;
    }
  }

  const int socket_;
  std::vector<char> output_ = std::vector<char>(kWriteBytes + kFrameMax);
  size_t written_ = 0;
  std::vector<char> input_ = std::vector<char>(size_t{2} * kFrameMax);
  size_t read_at_ = 0;
  size_t read_end_ = 0;
  std::string method_;
  std::string header_;
  Pool pool_;
};

}  // namespace

std::unique_ptr<Link> NewCeilingLink(amqp_connection_state_t connection) {
  return std::make_unique<CeilingLink>(amqp_get_sockfd(connection));
}

}  // namespace sidehare::bench
