#include "daemon/transport/amqp/frames.h"

#include <endian.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "daemon/base/status_macros.h"

namespace sidehare::amqp {
namespace {

// Type, channel and size.
constexpr size_t kPrefixBytes = 7;
constexpr size_t kFrameOverhead = kPrefixBytes + 1;
constexpr size_t kMethodIdBytes = 4;
// Class, weight and body size.
constexpr size_t kHeaderFixedBytes = 12;
constexpr size_t kPropertyFlagBytes = 2;
// A broker adds x-death to headers that already fill a frame, and sends the
// result whatever size was agreed.
constexpr size_t kLargestIncomingFrame = size_t{16} << 20;

template <typename Integer>
Integer Load(const char* bytes) {
  Integer value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <typename Integer>
void Store(Integer value, char* bytes) {
  std::memcpy(bytes, &value, sizeof value);
}

void AppendFrame(uint8_t type, uint16_t channel, absl::string_view fixed,
                 absl::string_view rest, std::string& out) {
  std::array<char, kPrefixBytes + kHeaderFixedBytes> start;
  Store(type, start.data());
  Store(htobe16(channel), &start[1]);
  Store(htobe32(fixed.size() + rest.size()), &start[3]);
  fixed.copy(&start[kPrefixBytes], fixed.size());
  out.append(start.data(), kPrefixBytes + fixed.size());
  out.append(rest.data(), rest.size());
  out.push_back(static_cast<char>(AMQP_FRAME_END));
}

absl::string_view EncodeInto(amqp_method_number_t id, void* arguments,
                             char* buffer, size_t capacity) {
  Store(htobe32(id), buffer);
  const int size = amqp_encode_method(
      id, arguments, {capacity - kMethodIdBytes, buffer + kMethodIdBytes});
  // Callers have validated every name and table.
  if (size < 0) std::abort();
  return {buffer, kMethodIdBytes + size};
}

absl::Status Malformed() {
  return absl::UnavailableError(
      "the peer does not speak AMQP 0-9-1 here; check the port, and amqp:// "
      "against amqps://");
}

}  // namespace

Method EncodeMethod(amqp_method_number_t id, void* arguments) {
  constexpr size_t kCapacity = 2 * kMaxFrameBytes;
  static thread_local const auto buffer =
      std::make_unique_for_overwrite<char[]>(kCapacity);
  return {std::string(EncodeInto(id, arguments, buffer.get(), kCapacity))};
}

void AppendMethod(uint16_t channel, const Method& method, std::string& out) {
  AppendFrame(AMQP_FRAME_METHOD, channel, {}, method.payload, out);
}

void AppendSmallMethod(uint16_t channel, amqp_method_number_t id,
                       void* arguments, std::string& out) {
  std::array<char, 1024> buffer;
  AppendFrame(AMQP_FRAME_METHOD, channel, {},
              EncodeInto(id, arguments, buffer.data(), buffer.size()), out);
}

void AppendContent(uint16_t channel, const Content& content, size_t frame_max,
                   std::string& out) {
  std::array<char, kHeaderFixedBytes> fixed = {};
  Store(htobe16(AMQP_BASIC_CLASS), fixed.data());
  Store(htobe64(content.body.size()), &fixed[4]);
  AppendFrame(AMQP_FRAME_HEADER, channel, {fixed.data(), fixed.size()},
              content.properties, out);

  const absl::string_view body = content.body;
  const size_t step = frame_max - kFrameOverhead;
  if (body.size() > step) {
    out.reserve(out.size() + body.size() +
                (body.size() / step + 1) * kFrameOverhead);
  }
  for (size_t at = 0; at < body.size(); at += step) {
    AppendFrame(AMQP_FRAME_BODY, channel, {}, body.substr(at, step), out);
  }
}

void AppendHeartbeat(std::string& out) {
  AppendFrame(AMQP_FRAME_HEARTBEAT, 0, {}, {}, out);
}

bool PropertiesFit(const Content& content, size_t frame_max) {
  return content.properties.size() + kHeaderFixedBytes + kFrameOverhead <=
         frame_max;
}

absl::Status FrameReader::Feed(absl::string_view bytes, Handler& handler) {
  while (!bytes.empty()) {
    absl::string_view whole;
    if (stage_ == Stage::kPrefix) {
      if (!Gather(kPrefixBytes, bytes, whole)) break;
      RETURN_IF_ERROR(ReadPrefix(whole));
      partial_.clear();
      stage_ = size_ == 0 ? Stage::kEnd : Stage::kPayload;
    } else if (stage_ == Stage::kEnd) {
      if (static_cast<uint8_t>(bytes[0]) != AMQP_FRAME_END) return Malformed();
      bytes.remove_prefix(1);
      stage_ = Stage::kPrefix;
    } else if (type_ == AMQP_FRAME_BODY) {
      const absl::string_view part = bytes.substr(0, size_);
      bytes.remove_prefix(part.size());
      size_ -= part.size();
      if (size_ == 0) stage_ = Stage::kEnd;
      RETURN_IF_ERROR(handler.OnBody(channel_, part));
    } else {
      if (!Gather(size_, bytes, whole)) break;
      RETURN_IF_ERROR(Dispatch(whole, handler));
      partial_.clear();
      stage_ = Stage::kEnd;
    }
  }
  return absl::OkStatus();
}

bool FrameReader::Gather(size_t size, absl::string_view& bytes,
                         absl::string_view& whole) {
  whole = bytes.substr(0, size - partial_.size());
  bytes.remove_prefix(whole.size());
  if (whole.size() < size) whole = partial_.append(whole.data(), whole.size());
  return whole.size() == size;
}

absl::Status FrameReader::ReadPrefix(absl::string_view prefix) {
  type_ = Load<uint8_t>(prefix.data());
  channel_ = be16toh(Load<uint16_t>(&prefix[1]));
  size_ = be32toh(Load<uint32_t>(&prefix[3]));
  const bool plausible =
      (type_ == AMQP_FRAME_METHOD && size_ >= kMethodIdBytes) ||
      (type_ == AMQP_FRAME_HEADER &&
       size_ >= kHeaderFixedBytes + kPropertyFlagBytes) ||
      type_ == AMQP_FRAME_BODY || (type_ == AMQP_FRAME_HEARTBEAT && size_ == 0);
  if (!plausible || size_ > kLargestIncomingFrame) return Malformed();
  return absl::OkStatus();
}

absl::Status FrameReader::Dispatch(absl::string_view payload,
                                   Handler& handler) const {
  if (type_ == AMQP_FRAME_METHOD) {
    return handler.OnMethod(channel_, be32toh(Load<uint32_t>(payload.data())),
                            payload.substr(kMethodIdBytes));
  }
  return handler.OnHeader(channel_, be64toh(Load<uint64_t>(&payload[4])),
                          payload.substr(kHeaderFixedBytes));
}

}  // namespace sidehare::amqp
