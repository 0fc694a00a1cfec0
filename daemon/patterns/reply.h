#ifndef SIDEHARE_DAEMON_PATTERNS_REPLY_H_
#define SIDEHARE_DAEMON_PATTERNS_REPLY_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "daemon/base/time.h"
#include "sidehare/v1/message.pb.h"

// How a query says where its reply goes, and the three forms of reply.
namespace sidehare {

// A status travels in a trailer, where each byte may take three of the 8 KiB
// that clients accept.
inline constexpr size_t kMaxQueryErrorBytes = 2048;

struct ReplyAddress {
  // Java would take an error reply for a result. Go and Sidehare, which
  // understand it, are known by how they name their reply queues.
  bool UnderstandsErrors() const;

  // The reply's routing key.
  std::string reply_id;
  std::string correlation_id;
};

void SetReplyAddress(v1::Message& query, const ReplyAddress& address);
void SetQueryTimeout(v1::Message& query, Duration timeout);

// FAILED_PRECONDITION if the query cannot be answered.
absl::StatusOr<ReplyAddress> ReadReplyAddress(const v1::Message& query);

// `result` has JSON for a body, or nothing for the empty reply. Otherwise
// INVALID_ARGUMENT.
absl::StatusOr<v1::Message> WriteReply(const std::string& app_name,
                                       const ReplyAddress& address,
                                       v1::Message result);

v1::Message WriteErrorReply(const std::string& app_name,
                            const ReplyAddress& address,
                            absl::string_view error);

// The result as JSON, empty for the empty reply, or UNKNOWN with the handler's
// error. DATA_LOSS if the result is not JSON.
absl::StatusOr<std::string> ReadReply(v1::Message reply);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_PATTERNS_REPLY_H_
