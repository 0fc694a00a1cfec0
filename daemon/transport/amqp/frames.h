#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_FRAMES_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_FRAMES_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "daemon/wire/content.h"
#include "daemon/wire/rabbitmq_c.h"

// AMQP's framing. Does no I/O.
namespace sidehare::amqp {

// A method frame's payload: the method's number, then its arguments.
struct Method {
  std::string payload;
};

// `arguments` is rabbitmq-c's struct for `id`, with valid names and tables.
Method EncodeMethod(amqp_method_number_t id, void* arguments);

void AppendMethod(uint16_t channel, const Method& method, std::string& out);
// Without an allocation, for methods that have no table.
void AppendSmallMethod(uint16_t channel, amqp_method_number_t id,
                       void* arguments, std::string& out);
// The properties must fit one frame: see PropertiesFit.
void AppendContent(uint16_t channel, const Content& content, size_t frame_max,
                   std::string& out);
void AppendHeartbeat(std::string& out);

bool PropertiesFit(const Content& content, size_t frame_max);

// Cuts a stream of bytes into frames, wherever the reads happen to end.
class FrameReader {
 public:
  // The views last for the call. An error ends the reading.
  class Handler {
   public:
    virtual ~Handler() = default;
    virtual absl::Status OnMethod(uint16_t channel, amqp_method_number_t id,
                                  absl::string_view arguments) = 0;
    virtual absl::Status OnHeader(uint16_t channel, uint64_t body_size,
                                  absl::string_view properties) = 0;
    // Any part of a body frame: these are passed on without being gathered.
    virtual absl::Status OnBody(uint16_t channel, absl::string_view part) = 0;
  };

  // After an error it must not be fed again.
  absl::Status Feed(absl::string_view bytes, Handler& handler);

 private:
  enum class Stage : uint8_t { kPrefix, kPayload, kEnd };

  // Takes `size` bytes from `bytes` and what was kept of earlier ones, or
  // keeps all of them and returns false.
  bool Gather(size_t size, absl::string_view& bytes, absl::string_view& whole);
  absl::Status ReadPrefix(absl::string_view prefix);
  absl::Status Dispatch(absl::string_view payload, Handler& handler) const;

  Stage stage_ = Stage::kPrefix;
  uint8_t type_ = 0;
  uint16_t channel_ = 0;
  size_t size_ = 0;
  std::string partial_;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_FRAMES_H_
