#include <cmath>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"
#include "daemon/model/topology.h"

namespace sidehare {
namespace {

constexpr size_t kLengthBytes = 4;
constexpr size_t kShownNameBytes = 40;
// 9999-12-31, the last that a protobuf Timestamp may hold.
constexpr int64_t kMaxTimestampSeconds = 253402300799;

// These add the encoded size to `bytes`, and return what is wrong, or null.
const char* CheckValue(const v1::Value& value, int nesting, size_t& bytes);

const char* CheckField(absl::string_view name, const v1::Value& value,
                       int nesting, size_t& bytes) {
  if (name.size() > kMaxNameBytes) {
    return "has a name longer than AMQP's 255 bytes; shorten it";
  }
  bytes += 1 + name.size();
  return CheckValue(value, nesting, bytes);
}

const char* CheckContainer(const v1::Value& value, int nesting, size_t& bytes) {
  if (nesting > kMaxArgumentNesting) {
    return "is nested more than 16 deep; flatten it";
  }
  bytes += kLengthBytes;
  if (value.has_list_value()) {
    for (const v1::Value& item : value.list_value().values()) {
      if (const char* fault = CheckValue(item, nesting, bytes)) return fault;
    }
    return nullptr;
  }
  for (const auto& [name, item] : value.table_value().fields()) {
    if (const char* fault = CheckField(name, item, nesting, bytes)) {
      return fault;
    }
  }
  return nullptr;
}

const char* CheckDecimal(const v1::Decimal& decimal) {
  if (decimal.scale() <= UINT8_MAX && decimal.unscaled() >= INT32_MIN &&
      decimal.unscaled() <= INT32_MAX) {
    return nullptr;
  }
  return "holds a decimal beyond AMQP's range (a scale up to 255, and 32 bits "
         "unscaled); send it as a string";
}

const char* CheckTimestamp(int64_t seconds) {
  if (seconds >= 0 && seconds <= kMaxTimestampSeconds) return nullptr;
  return "holds a timestamp outside the years 1970 to 9999; send it as a "
         "string or an integer";
}

const char* CheckValue(const v1::Value& value, int nesting, size_t& bytes) {
  bytes += 1;
  switch (value.kind_case()) {
    case v1::Value::kStringValue:
      bytes += kLengthBytes + value.string_value().size();
      break;
    case v1::Value::kBytesValue:
      bytes += kLengthBytes + value.bytes_value().size();
      break;
    case v1::Value::kBoolValue:
      bytes += 1;
      break;
    case v1::Value::kInt32Value:
      bytes += sizeof(int32_t);
      break;
    case v1::Value::kIntValue:
      bytes += sizeof(int64_t);
      break;
    case v1::Value::kDoubleValue:
      bytes += sizeof(double);
      if (std::isfinite(value.double_value())) break;
      return "holds NaN or an infinity, which RabbitMQ refuses; send it as a "
             "string";
    case v1::Value::kTimestampValue:
      bytes += sizeof(uint64_t);
      return CheckTimestamp(value.timestamp_value().seconds());
    case v1::Value::kDecimalValue:
      bytes += 1 + sizeof(int32_t);
      return CheckDecimal(value.decimal_value());
    case v1::Value::kListValue:
    case v1::Value::kTableValue:
      return CheckContainer(value, nesting + 1, bytes);
    case v1::Value::KIND_NOT_SET:
      break;
  }
  return nullptr;
}

std::string Shown(absl::string_view name) {
  if (name.size() <= kMaxNameBytes) return Quoted(name);
  return absl::StrCat(Quoted(CutUtf8(name, kShownNameBytes)), "...");
}

}  // namespace

absl::Status ValidateName(absl::string_view what, absl::string_view name) {
  if (name.size() <= kMaxNameBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(what, " ", Shown(name), " is ", name.size(),
                   " bytes long, and AMQP allows 255; shorten it"));
}

absl::Status ValidateArguments(const Arguments& arguments) {
  size_t bytes = kLengthBytes;
  for (const auto& [name, value] : arguments) {
    const char* fault = CheckField(name, value, 0, bytes);
    if (fault == nullptr && bytes > kMaxArgumentsBytes) {
      fault =
          "takes the fields past 120KiB, and they must fit one AMQP frame; "
          "make them smaller, or move the data to the body";
    }
    if (fault != nullptr) {
      return absl::InvalidArgumentError(
          absl::StrCat("field ", Shown(name), " ", fault));
    }
  }
  return absl::OkStatus();
}

}  // namespace sidehare
