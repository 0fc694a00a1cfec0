#ifndef SIDEHARE_DAEMON_BUS_REQUEST_SEQUENCE_H_
#define SIDEHARE_DAEMON_BUS_REQUEST_SEQUENCE_H_

#include <cstdint>
#include <deque>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "daemon/bus/bus.h"
#include "daemon/bus/values.h"
#include "sidehare/v1/messaging.pb.h"

namespace sidehare {

// The requests of one stream, and their answers as they come. Destroying it
// abandons those that are still open.
class RequestSequence {
 public:
  // `on_answers` runs in a turn of its own, once for all that came meanwhile.
  RequestSequence(Bus& bus, Caller caller, Task on_answers);
  ~RequestSequence();

  void Submit(v1::RequestStreamRequest request);

  // As many answers as suit one response, if there are any.
  std::optional<v1::RequestStreamResponse> TakeAnswers();

  // False while answers pile up.
  bool WantsMore() const;
  bool idle() const { return open_.empty() && answers_.empty(); }

 private:
  void OnAnswer(uint64_t number, uint64_t id,
                absl::StatusOr<v1::Message> reply);

  Bus& bus_;
  const Caller caller_;
  uint64_t last_number_ = 0;
  // What abandons each, by a number of ours: the client's ids may repeat.
  absl::flat_hash_map<uint64_t, Task> open_;
  std::deque<v1::Answer> answers_;
  size_t answer_bytes_ = 0;
  DeferredTask on_answers_;
  Lifetime lifetime_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_REQUEST_SEQUENCE_H_
