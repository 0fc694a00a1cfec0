#ifndef SIDEHARE_DAEMON_TRANSPORT_TRANSPORT_H_
#define SIDEHARE_DAEMON_TRANSPORT_TRANSPORT_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "daemon/base/byte_budget.h"
#include "daemon/base/callback.h"
#include "daemon/base/time.h"
#include "daemon/config/config.h"
#include "daemon/model/topology.h"
#include "daemon/wire/content.h"
#include "sidehare/v1/admin.pb.h"

// What the bus needs of a broker. Everything here belongs to the event loop.
//
// A Done callback runs exactly once, possibly before the call returns, and may
// call the transport again. A Subscriber is never called from inside a call to
// the transport or to a Subscription; it may call either, but must not destroy
// its Subscription from inside one of its own callbacks. Names and topology
// have been validated and normalized by the caller.
namespace sidehare {

struct Publication {
  std::string exchange;
  std::string routing_key;
  Content content;
  // Fail with FAILED_PRECONDITION if no queue takes it.
  bool mandatory = true;
  TimePoint deadline;
  // The broker may close the channel over it, so it must have no neighbours.
  bool may_be_refused = false;
};

struct Inbound {
  // Counts up within a Subscription, and is never used again, also after an
  // interruption.
  uint64_t tag = 0;
  // As on the wire: not always UTF-8.
  std::string exchange;
  std::string routing_key;
  bool redelivered = false;
  Content content;
  // Of the `max_unsettled` budget.
  ByteBudget::Lease lease;
};

// What a delivery costs the budget besides its content.
inline constexpr size_t kInboundOverheadBytes = 512;

enum class Settlement : uint8_t {
  kAck,
  kRequeue,
  // To the queue's dead-letter exchange, if it has one.
  kDiscard,
};

struct SubscriptionPlan {
  std::string queue;
  // Declared first, and kept declared while the subscription lives. Exclusive
  // queues in it are deleted with the subscription, unless something else that
  // is kept declared names them.
  v1::Topology topology;
};

class Subscriber {
 public:
  virtual ~Subscriber() = default;

  // Asked at every start. `connection` changes when exclusive queues have been
  // lost, and is how a generated name knows to change.
  virtual SubscriptionPlan Plan(uint64_t connection) = 0;

  // Deliveries may follow. `queue` is the plan's.
  virtual void OnLive(const std::string& queue) = 0;
  virtual void OnDelivery(Inbound inbound) = 0;

  // It has stopped, or could not start. All unsettled deliveries are back in
  // the queue. The transport keeps trying. UNAVAILABLE is expected to pass; any
  // other code is the broker's refusal, such as NOT_FOUND.
  virtual void OnInterrupted(const absl::Status& why) = 0;
};

struct SubscribeOptions {
  // 1 to 65535.
  uint32_t prefetch = kDefaultPrefetch;
  bool exclusive = false;
  // Deliveries need no settling and ignore the prefetch. Only for a subscriber
  // that keeps none of them.
  bool no_ack = false;
  // It is the daemon's own, and a failure to declare its topology does not make
  // the transport unready.
  bool background = false;
  std::string consumer_tag;
  Arguments arguments;
  // How long a delivery may be held; the broker is asked to allow as much.
  Duration ack_timeout{};
};

// Destroying it returns its unsettled deliveries to the queue, after the
// settlements made so far.
class Subscription {
 public:
  virtual ~Subscription() = default;

  // Ignores a tag that is settled, or is from before an interruption. `reason`
  // is for a transport whose publisher waits for the outcome.
  virtual void Settle(uint64_t tag, Settlement settlement,
                      absl::string_view reason = {}) = 0;

  // Ends deliveries for good. Those already made can still be settled, and the
  // subscriber still hears if they are taken back.
  virtual void Cancel() = 0;

  // Asks for the plan again and declares it, without disturbing deliveries.
  // UNAVAILABLE if it is not live: the next start declares it anyway.
  virtual void Redeclare(Done done) = 0;

  // Replaces the options' prefetch. Deliveries already made stay as they are,
  // and a broker may not count them against the new one.
  virtual void SetPrefetch(uint32_t prefetch) = 0;

  // Whether it reads a stream queue, where only kAck is allowed.
  virtual bool reads_stream() const = 0;
};

struct QueueCounts {
  uint64_t messages = 0;
  uint32_t consumers = 0;
};

inline constexpr char kFileOwner[] = "file";

class Transport {
 public:
  virtual ~Transport() = default;

  // Done with a status as MessagingService.Publish lists them, by the deadline.
  // Publications through one exchange keep their order.
  virtual void Publish(Publication publication, Done done) = 0;

  // `subscriber` must outlive the result, and the result must not outlive this.
  virtual std::unique_ptr<Subscription> Subscribe(SubscribeOptions options,
                                                  Subscriber& subscriber) = 0;

  // Declares once, and fails with the first refusal, in the broker's words:
  // NOT_FOUND, PERMISSION_DENIED, FAILED_PRECONDITION for a conflict or
  // INVALID_ARGUMENT. With `keep`, a success is repeated after each reconnect.
  //
  // This and the next five fail with UNAVAILABLE if the broker is not reached
  // within `publish_timeout`.
  virtual void Declare(v1::Topology topology, bool keep, Done done) = 0;
  // These three also forget what Declare kept.
  virtual void Unbind(v1::UnbindRequest request, Done done) = 0;
  virtual void DeleteExchange(std::string name, bool force, Done done) = 0;
  virtual void DeleteQueue(std::string name, bool force,
                           DoneWith<uint64_t> done) = 0;
  virtual void PurgeQueue(std::string name, DoneWith<uint64_t> done) = 0;
  virtual void GetQueue(std::string name, DoneWith<QueueCounts> done) = 0;

  // Declares `topology` now and after each reconnect, tries refused steps
  // again, and is not ready until all are in place. It replaces what `owner`
  // gave before, and nothing is ever deleted. The file's own topology has the
  // owner kFileOwner from the start.
  virtual void Maintain(const std::string& owner, v1::Topology topology) = 0;

  // The queue as this daemon declares it, or null. Valid until the next call.
  virtual const v1::Queue* FindQueue(absl::string_view name) const = 0;

  // Whether the broker would take this as a publish's `user_id`.
  enum class UserCheck : uint8_t { kAccepted, kRefused, kUnknown };
  virtual UserCheck CheckUser(absl::string_view user_id) const = 0;
  // Whom it logs in as. Empty if that is not known, or there are no users.
  virtual std::string user() const { return ""; }

  // Sets `state`, `address`, `problems` and `reconnects`.
  virtual void Describe(v1::TransportStatus& status) const = 0;

  // Sends what is settled, and disconnects. Done within about a second.
  virtual void Close(Task done) = 0;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_TRANSPORT_TRANSPORT_H_
