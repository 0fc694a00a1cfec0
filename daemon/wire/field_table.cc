#include "daemon/wire/field_table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/wire/content.h"
#include "daemon/wire/field_scan.h"

namespace sidehare {
namespace {

template <typename T>
T* Allocate(int count, Pool& pool) {
  void* memory = amqp_pool_alloc(pool.get(), sizeof(T) * count);
  if (memory == nullptr && count > 0) throw std::bad_alloc();
  return static_cast<T*>(memory);
}

amqp_field_value_t ToField(const v1::Value& value, Pool& pool);

amqp_array_t ToFieldArray(const v1::ValueList& list, Pool& pool) {
  const int count = list.values_size();
  auto* entries = Allocate<amqp_field_value_t>(count, pool);
  for (int i = 0; i < count; ++i) entries[i] = ToField(list.values(i), pool);
  return {count, entries};
}

amqp_field_value_t ToField(const v1::Value& value, Pool& pool) {
  switch (value.kind_case()) {
    case v1::Value::kStringValue:
      return {AMQP_FIELD_KIND_UTF8, {.bytes = AsBytes(value.string_value())}};
    case v1::Value::kBytesValue:
      return {AMQP_FIELD_KIND_BYTES, {.bytes = AsBytes(value.bytes_value())}};
    case v1::Value::kBoolValue:
      return {AMQP_FIELD_KIND_BOOLEAN, {.boolean = value.bool_value() ? 1 : 0}};
    case v1::Value::kIntValue:
      return {AMQP_FIELD_KIND_I64, {.i64 = value.int_value()}};
    case v1::Value::kInt32Value:
      return {AMQP_FIELD_KIND_I32, {.i32 = value.int32_value()}};
    case v1::Value::kDoubleValue:
      return {AMQP_FIELD_KIND_F64, {.f64 = value.double_value()}};
    case v1::Value::kTimestampValue:
      return {
          AMQP_FIELD_KIND_TIMESTAMP,
          {.u64 = static_cast<uint64_t>(value.timestamp_value().seconds())}};
    case v1::Value::kDecimalValue: {
      const v1::Decimal& decimal = value.decimal_value();
      return {AMQP_FIELD_KIND_DECIMAL,
              {.decimal = {static_cast<uint8_t>(decimal.scale()),
                           static_cast<uint32_t>(decimal.unscaled())}}};
    }
    case v1::Value::kListValue:
      return {AMQP_FIELD_KIND_ARRAY,
              {.array = ToFieldArray(value.list_value(), pool)}};
    case v1::Value::kTableValue:
      return {AMQP_FIELD_KIND_TABLE,
              {.table = ToFieldTable(value.table_value().fields(), pool)}};
    case v1::Value::KIND_NOT_SET:
      break;
  }
  return {AMQP_FIELD_KIND_VOID, {}};
}

// What is delivered can be published again, which a NaN could not.
void SetFloat(double number, v1::Value& value) {
  if (std::isfinite(number)) {
    value.set_double_value(number);
  } else if (std::isnan(number)) {
    value.set_string_value("NaN");
  } else {
    value.set_string_value(number > 0 ? "Infinity" : "-Infinity");
  }
}

void SetTimestamp(uint64_t seconds, v1::Value& value) {
  if (seconds <= kMaxTimestampSeconds) {
    value.mutable_timestamp_value()->set_seconds(static_cast<int64_t>(seconds));
  } else {
    value.set_int_value(static_cast<int64_t>(seconds));
  }
}

absl::Status FromTable(const amqp_table_t& table, int depth, Arguments& fields);
absl::Status FromArray(const amqp_array_t& array, int depth,
                       v1::ValueList& list);

absl::Status FromField(const amqp_field_value_t& field, int depth,
                       v1::Value& value) {
  const auto& held = field.value;
  switch (field.kind) {
    case AMQP_FIELD_KIND_BOOLEAN:
      value.set_bool_value(held.boolean != 0);
      break;
    case AMQP_FIELD_KIND_I8:
      value.set_int_value(held.i8);
      break;
    case AMQP_FIELD_KIND_U8:
      value.set_int_value(held.u8);
      break;
    case AMQP_FIELD_KIND_I16:
      value.set_int_value(held.i16);
      break;
    case AMQP_FIELD_KIND_U16:
      value.set_int_value(held.u16);
      break;
    case AMQP_FIELD_KIND_I32:
      value.set_int_value(held.i32);
      break;
    case AMQP_FIELD_KIND_U32:
      value.set_int_value(held.u32);
      break;
    case AMQP_FIELD_KIND_I64:
      value.set_int_value(held.i64);
      break;
    case AMQP_FIELD_KIND_U64:  // Signed, as the broker reads it.
      value.set_int_value(static_cast<int64_t>(held.u64));
      break;
    case AMQP_FIELD_KIND_F32:
      SetFloat(held.f32, value);
      break;
    case AMQP_FIELD_KIND_F64:
      SetFloat(held.f64, value);
      break;
    case AMQP_FIELD_KIND_DECIMAL:
      value.mutable_decimal_value()->set_scale(held.decimal.decimals);
      value.mutable_decimal_value()->set_unscaled(
          static_cast<int32_t>(held.decimal.value));
      break;
    case AMQP_FIELD_KIND_TIMESTAMP:
      SetTimestamp(held.u64, value);
      break;
    case AMQP_FIELD_KIND_UTF8:
      if (IsUtf8(AsView(held.bytes))) {
        value.set_string_value(std::string(AsView(held.bytes)));
        break;
      }
      [[fallthrough]];
    case AMQP_FIELD_KIND_BYTES:
      value.set_bytes_value(std::string(AsView(held.bytes)));
      break;
    case AMQP_FIELD_KIND_ARRAY:
      return FromArray(held.array, depth + 1, *value.mutable_list_value());
    case AMQP_FIELD_KIND_TABLE:
      return FromTable(held.table, depth + 1,
                       *value.mutable_table_value()->mutable_fields());
    case AMQP_FIELD_KIND_VOID:
      break;
    default:
      return MalformedFieldsError();
  }
  return absl::OkStatus();
}

absl::Status FromArray(const amqp_array_t& array, int depth,
                       v1::ValueList& list) {
  if (depth > kMaxArgumentNesting) return FieldsTooDeepError();
  for (const auto& entry : std::span(array.entries, array.num_entries)) {
    RETURN_IF_ERROR(FromField(entry, depth, *list.add_values()));
  }
  return absl::OkStatus();
}

absl::Status FromTable(const amqp_table_t& table, int depth,
                       Arguments& fields) {
  if (depth > kMaxArgumentNesting) return FieldsTooDeepError();
  std::vector<const amqp_table_entry_t*> badly_named;
  for (const auto& entry : std::span(table.entries, table.num_entries)) {
    const std::string name(AsView(entry.key));
    if (!IsUtf8(name)) {
      badly_named.push_back(&entry);
    } else if (!fields.contains(name)) {
      RETURN_IF_ERROR(FromField(entry.value, depth, fields[name]));
    }
  }
  // These come last, so that none takes the place of a good name.
  int collisions = 0;
  for (const amqp_table_entry_t* entry : badly_named) {
    const std::string repaired = ToUtf8(AsView(entry->key));
    std::string name = repaired;
    while (fields.contains(name)) {
      name = absl::StrCat(repaired, "~", ++collisions);
    }
    RETURN_IF_ERROR(FromField(entry->value, depth, fields[name]));
  }
  return absl::OkStatus();
}

// Emptied for each use.
Pool& ScratchPool() {
  thread_local Pool pool;
  pool.Recycle();
  return pool;
}

}  // namespace

amqp_table_t ToFieldTable(const Arguments& fields, Pool& pool) {
  const int count = static_cast<int>(fields.size());
  auto* entries = Allocate<amqp_table_entry_t>(count, pool);
  amqp_table_entry_t* next = entries;
  for (const auto& [name, value] : fields) {
    *next++ = {AsBytes(name), ToField(value, pool)};
  }
  // A protobuf map has no order, and equal tables should have equal bytes.
  std::sort(entries, next, [](const auto& a, const auto& b) {
    return AsView(a.key) < AsView(b.key);
  });
  return {count, entries};
}

absl::Status FromFieldTable(const amqp_table_t& table, Arguments& fields) {
  return FromTable(table, /*depth=*/0, fields);
}

absl::StatusOr<absl::string_view> EncodeEntries(const Arguments& fields) {
  using Buffer = std::array<char, kMaxFrameBytes>;
  thread_local const auto buffer = std::make_unique_for_overwrite<Buffer>();
  amqp_table_t table = ToFieldTable(fields, ScratchPool());
  size_t size = 0;
  if (amqp_encode_table({buffer->size(), buffer->data()}, &table, &size) < 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("the headers do not fit in AMQP's frame of ",
                     kMaxFrameBytes, " bytes; move the data to the body"));
  }
  return absl::string_view(buffer->data(), size).substr(kLengthBytes);
}

absl::Status DecodeEntries(absl::string_view entries, Arguments& fields) {
  RETURN_IF_ERROR(CheckEntries(entries));
  std::string encoded;
  encoded.reserve(kLengthBytes + entries.size());
  AppendBigEndian(entries.size(), kLengthBytes, encoded);
  encoded.append(entries.data(), entries.size());
  amqp_table_t table;
  size_t offset = 0;
  if (amqp_decode_table(AsBytes(encoded), ScratchPool().get(), &table,
                        &offset) < 0) {
    return MalformedFieldsError();
  }
  return FromFieldTable(table, fields);
}

}  // namespace sidehare
