#ifndef SIDEHARE_DAEMON_BUS_STAMP_H_
#define SIDEHARE_DAEMON_BUS_STAMP_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/wire/content.h"

// The headers that the daemon adds to a delayed, retrying or parked message.
// They are a stored format: see docs/stored-format.md.
namespace sidehare {

inline constexpr char kStampVersionHeader[] = "sidehare-version";
// Of why a message or a request failed.
inline constexpr size_t kMaxReasonBytes = 4096;

struct Stamp {
  // As first published.
  std::string exchange;
  std::string routing_key;

  // Where it goes when it is due or is replayed.
  std::string target_exchange;
  std::string target_key;
  bool allow_unroutable = false;

  // Where it failed. `queue` is empty for a delayed publish.
  std::string transport;
  std::string vhost;
  std::string queue;
  // The queue is exclusive or auto-delete.
  bool temporary = false;

  // Of the next delivery; once parked, of the last one.
  uint32_t attempt = 1;
  std::string reason;

  // Unix milliseconds, or 0. Only a waiting message has `due`.
  int64_t due = 0;
  int64_t parked_at = 0;
  // When it first found no handler.
  int64_t unhandled_since = 0;

  // The copy's own `user_id`, which the broker checks, and so who vouches for
  // the original's. Only the copy of a message with a `user_id` has a signer;
  // it is empty if that copy names nobody.
  std::optional<std::string> signer;

  // The queue that it is parked under; empty if it has no lasting one.
  std::string owner() const { return temporary ? "" : queue; }
};

// A persistent copy for a wait queue or a parked queue. What would expire it,
// have it refused or send it elsewhere moves into headers.
Content StoredCopy(const Content& original, const Stamp& stamp);

// The copy that goes to the stamp's target, with all restored that safely can
// be. `keep_user_id` says that the broker will take the message's from us.
Content ReleasedCopy(const Content& original, Stamp stamp, bool keep_user_id);

// Turns either kind of copy back into its original, and returns its stamp.
// Leaves any other message as it is: the result is then empty, or UNIMPLEMENTED
// for a stamp of another version.
absl::StatusOr<std::optional<Stamp>> RemoveStamp(Content& content);

// Moves a `user_id` that nobody vouches for into a header.
void DisownUserId(Content& content);

// Without the broker's record of dead-lettering and deliveries. With it, the
// broker would see a cycle in a second wait and delete the message.
Content WithoutBrokerHistory(Content content);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_STAMP_H_
