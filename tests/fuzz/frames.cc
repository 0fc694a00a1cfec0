// The input is a byte that sets the size of reads, then what a broker sends.

#include "daemon/transport/amqp/frames.h"

#include <string>
#include <vector>

#include "tests/fuzz/fuzz.h"

namespace sidehare::amqp {
namespace {

struct Event {
  bool operator==(const Event&) const = default;

  uint8_t type = 0;
  uint16_t channel = 0;
  // The method, or the body's size.
  uint64_t number = 0;
  std::string bytes;
};

struct Recording : FrameReader::Handler {
  absl::Status OnMethod(uint16_t channel, amqp_method_number_t id,
                        absl::string_view arguments) override {
    events.push_back({AMQP_FRAME_METHOD, channel, id, std::string(arguments)});
    return absl::OkStatus();
  }

  absl::Status OnHeader(uint16_t channel, uint64_t body_size,
                        absl::string_view properties) override {
    events.push_back(
        {AMQP_FRAME_HEADER, channel, body_size, std::string(properties)});
    return absl::OkStatus();
  }

  absl::Status OnBody(uint16_t channel, absl::string_view part) override {
    REQUIRE(!part.empty());
    if (events.empty() || events.back().type != AMQP_FRAME_BODY ||
        events.back().channel != channel) {
      events.push_back({AMQP_FRAME_BODY, channel});
    }
    events.back().bytes.append(part.data(), part.size());
    return absl::OkStatus();
  }

  std::vector<Event> events;
  absl::Status status;
};

Recording Read(absl::string_view stream, size_t read_size) {
  Recording recording;
  FrameReader reader;
  for (size_t at = 0; at < stream.size() && recording.status.ok();
       at += read_size) {
    // A block of its own, so that ASan sees a view that outlives its read.
    const absl::string_view piece = stream.substr(at, read_size);
    const std::vector<char> read(piece.begin(), piece.end());
    recording.status = reader.Feed({read.data(), read.size()}, recording);
  }
  return recording;
}

void CheckWrittenContentIsReadBack(absl::string_view bytes, size_t read_size) {
  const Content content = {std::string(bytes.substr(0, read_size + 1)),
                           std::string(bytes)};
  if (content.properties.size() < 2) return;
  std::string stream;
  AppendContent(7, content, /*frame_max=*/read_size + 32, stream);
  AppendHeartbeat(stream);
  const Recording read = Read(stream, read_size);
  REQUIRE(read.status.ok());
  REQUIRE(read.events ==
          std::vector<Event>{
              {AMQP_FRAME_HEADER, 7, bytes.size(), content.properties},
              {AMQP_FRAME_BODY, 7, 0, content.body}});
}

void Fuzz(absl::string_view input) {
  if (input.empty()) return;
  const size_t read_size = static_cast<uint8_t>(input[0]) + 1;
  const absl::string_view stream = input.substr(1);
  const Recording whole = Read(stream, input.size());
  const Recording pieces = Read(stream, read_size);
  REQUIRE(whole.status == pieces.status);
  REQUIRE(whole.events == pieces.events);
  CheckWrittenContentIsReadBack(stream, read_size);
}

}  // namespace
}  // namespace sidehare::amqp

FUZZ_TARGET(sidehare::amqp::Fuzz)
