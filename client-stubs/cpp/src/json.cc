#include "sidehare/json.h"

#include <google/protobuf/util/time_util.h>

#include <cstdint>
#include <limits>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "sidehare/message.h"
#include "src/text.h"

namespace sidehare::client {
namespace {

using nlohmann::json;

absl::StatusOr<v1::Value> Convert(const json& from, int depth) {
  if (depth > kMaxNesting) {
    return absl::InvalidArgumentError("nested more than 16 deep");
  }
  if (from.is_number_unsigned() &&
      from.get<uint64_t>() > uint64_t{std::numeric_limits<int64_t>::max()}) {
    return absl::InvalidArgumentError(
        "an integer does not fit signed 64 bits; send it as a string");
  }
  if (from.is_number_integer()) return ToValue(from.get<int64_t>());
  if (from.is_number_float()) return ToValue(from.get<double>());
  if (from.is_boolean()) return ToValue(from.get<bool>());
  if (from.is_string()) return ToValue(from.get<std::string>());

  v1::Value value;
  if (from.is_binary()) {
    value.set_bytes_value(from.get_binary().data(), from.get_binary().size());
  }
  if (!from.is_structured()) return value;
  v1::ValueList* list = from.is_array() ? value.mutable_list_value() : nullptr;
  v1::ValueTable* table =
      from.is_object() ? value.mutable_table_value() : nullptr;
  for (const auto& entry : from.items()) {
    absl::StatusOr<v1::Value> item = Convert(entry.value(), depth + 1);
    if (!item.ok()) return item;
    (list != nullptr ? *list->add_values()
                     : (*table->mutable_fields())[entry.key()]) =
        *std::move(item);
  }
  return value;
}

}  // namespace

v1::Message JsonMessage(const json& body) {
  v1::Message message = BytesMessage(body.dump());
  message.set_content_type("application/json");
  return message;
}

absl::StatusOr<v1::Value> JsonToValue(const nlohmann::json& json) {
  return Convert(json, 0);
}

json ValueToJson(const v1::Value& value) {
  switch (value.kind_case()) {
    case v1::Value::kStringValue:
      return value.string_value();
    case v1::Value::kBytesValue:
      return {{"base64", absl::Base64Escape(value.bytes_value())}};
    case v1::Value::kBoolValue:
      return value.bool_value();
    case v1::Value::kIntValue:
      return value.int_value();
    case v1::Value::kInt32Value:
      return value.int32_value();
    case v1::Value::kDoubleValue:
      return value.double_value();
    case v1::Value::kTimestampValue:
      return {{"timestamp", google::protobuf::util::TimeUtil::ToString(
                                value.timestamp_value())}};
    case v1::Value::kDecimalValue:
      return {{"decimal", absl::StrCat(value.decimal_value().unscaled(), "e-",
                                       value.decimal_value().scale())}};
    case v1::Value::kListValue: {
      json list = json::array();
      for (const v1::Value& item : value.list_value().values()) {
        list.push_back(ValueToJson(item));
      }
      return list;
    }
    case v1::Value::kTableValue:
      return TableToJson(value.table_value().fields());
    case v1::Value::KIND_NOT_SET:
      break;
  }
  return nullptr;
}

json TableToJson(const google::protobuf::Map<std::string, v1::Value>& table) {
  json object = json::object();
  for (const auto& [name, value] : table) object[name] = ValueToJson(value);
  return object;
}

}  // namespace sidehare::client
