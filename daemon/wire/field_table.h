#ifndef SIDEHARE_DAEMON_WIRE_FIELD_TABLE_H_
#define SIDEHARE_DAEMON_WIRE_FIELD_TABLE_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "daemon/model/topology.h"
#include "daemon/wire/rabbitmq_c.h"

namespace sidehare {

// For the codec. `fields` must have passed ValidateArguments. The result points
// into `fields` and `pool`.
amqp_table_t ToFieldTable(const Arguments& fields, Pool& pool);

// The reverse, with the conversions that message.proto describes.
//
// A float that is not finite becomes the string "NaN", "Infinity" or
// "-Infinity", and a timestamp past the year 9999 an integer. Of equal names
// the first counts, as in the broker. A name that U+FFFD makes equal to another
// gets "~" and a number after it.
absl::Status FromFieldTable(const amqp_table_t& table, Arguments& fields);

// A table's encoded entries, without its length. `fields` must have passed
// ValidateArguments. The result is valid until this thread's next call.
absl::StatusOr<absl::string_view> EncodeEntries(const Arguments& fields);

// The reverse. Safe on any bytes.
absl::Status DecodeEntries(absl::string_view entries, Arguments& fields);

// The last second that a protobuf Timestamp can hold, in the year 9999.
inline constexpr int64_t kMaxTimestampSeconds = 253'402'300'799;

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_WIRE_FIELD_TABLE_H_
