#ifndef SIDEHARE_DAEMON_MODEL_TOPOLOGY_H_
#define SIDEHARE_DAEMON_MODEL_TOPOLOGY_H_

#include <cstddef>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "sidehare/v1/topology.pb.h"

namespace sidehare {

using Arguments = google::protobuf::Map<std::string, v1::Value>;

inline constexpr size_t kMaxNameBytes = 255;
// Lists and tables within one another.
inline constexpr int kMaxArgumentNesting = 16;
// As encoded. The rest of a 128 KiB frame is left to the other properties, and
// to the headers that a retry or the broker adds.
inline constexpr size_t kMaxArgumentsBytes = size_t{120} << 10;

// Fills in what was left to defaults, so that later code reads fields plainly:
// an exchange's `type`, `durable` and `auto_setup` (from the transport's
// setting), and a queue's `type`, which is moved there from an x-queue-type
// argument. RabbitMQ's known numeric arguments become numbers.
void NormalizeTopology(bool auto_setup, v1::Topology& topology);

// These take normalized values, and return INVALID_ARGUMENT, with the mend, for
// what no broker would accept or AMQP cannot carry.
absl::Status ValidateExchange(const v1::Exchange& exchange);
absl::Status ValidateQueue(const v1::Queue& queue);
absl::Status ValidateBinding(const v1::Binding& binding);
absl::Status ValidateTopology(const v1::Topology& topology);

// The part of ValidateQueue that is about one of RabbitMQ's known arguments.
absl::Status ValidateQueueArgument(absl::string_view name,
                                   const v1::Value& value);

// A name or key that must fit AMQP's 255 bytes. `what` is such as "queue name".
absl::Status ValidateName(absl::string_view what, absl::string_view name);

// Headers or arguments: names of at most 255 bytes, finite doubles, decimals
// and timestamps in AMQP's range, nesting of at most 16, and a size that fits a
// frame. The error names the field and never its value.
absl::Status ValidateArguments(const Arguments& arguments);

// Exclusive or auto-delete: it goes away with its connection or its consumers.
bool IsTemporary(const v1::Queue& queue);

// Whether two bindings have the same exchange, key and arguments.
bool SameBinding(const v1::Binding& a, const v1::Binding& b);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_MODEL_TOPOLOGY_H_
