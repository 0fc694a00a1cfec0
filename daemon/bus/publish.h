#ifndef SIDEHARE_DAEMON_BUS_PUBLISH_H_
#define SIDEHARE_DAEMON_BUS_PUBLISH_H_

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "daemon/bus/bus.h"
#include "daemon/bus/values.h"
#include "sidehare/v1/messaging.pb.h"

// An application's publish: middleware, routing, checks, then the transport.
// Every `done` may run before the call returns.
namespace sidehare {

using PublishRequests = google::protobuf::RepeatedPtrField<v1::PublishRequest>;
using PublishFailures = google::protobuf::RepeatedPtrField<v1::PublishFailure>;

// What a waiting publish costs `max_buffered` besides its content.
inline constexpr size_t kPublishOverheadBytes = 384;

void AddFailure(int index, const absl::Status& status,
                PublishFailures& failures);

// Done with the message's id.
void Publish(Bus& bus, v1::PublishRequest request, const Caller& caller,
             DoneWith<std::string> done);

// Done with the failures, in the order of the requests.
void PublishBatch(Bus& bus, PublishRequests requests, const Caller& caller,
                  absl::AnyInvocable<void(PublishFailures)> done);

// The batches of one stream. They reach their transports, and are answered, in
// order. A full buffer fails none of them; instead the stream stops reading.
// What has been submitted is still published if this is destroyed. While such
// leftovers fill half of the buffer, a full buffer refuses streams too.
class PublishSequence {
 public:
  PublishSequence(Bus& bus, Caller caller,
                  absl::AnyInvocable<void(PublishFailures)> answer);
  ~PublishSequence();

  void Submit(PublishRequests requests);

  // Can become true only just before an answer.
  bool WantsMore() const;
  bool idle() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_PUBLISH_H_
