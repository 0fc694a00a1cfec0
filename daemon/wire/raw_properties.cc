#include "daemon/wire/raw_properties.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"
#include "daemon/model/topology.h"
#include "daemon/wire/basic_properties.h"
#include "daemon/wire/field_scan.h"
#include "daemon/wire/field_table.h"

namespace sidehare {
namespace {

using Wire = amqp_basic_properties_t;
using Raw = RawProperties;

template <typename WireType, typename RawType>
struct Property {
  amqp_flags_t flag;
  WireType Wire::* wire;
  std::optional<RawType> Raw::* raw;
};

constexpr std::array<Property<amqp_bytes_t, std::string>, 10> kTexts = {{
    {AMQP_BASIC_CONTENT_TYPE_FLAG, &Wire::content_type, &Raw::content_type},
    {AMQP_BASIC_CONTENT_ENCODING_FLAG, &Wire::content_encoding,
     &Raw::content_encoding},
    {AMQP_BASIC_CORRELATION_ID_FLAG, &Wire::correlation_id,
     &Raw::correlation_id},
    {AMQP_BASIC_REPLY_TO_FLAG, &Wire::reply_to, &Raw::reply_to},
    {AMQP_BASIC_EXPIRATION_FLAG, &Wire::expiration, &Raw::expiration},
    {AMQP_BASIC_MESSAGE_ID_FLAG, &Wire::message_id, &Raw::message_id},
    {AMQP_BASIC_TYPE_FLAG, &Wire::type, &Raw::type},
    {AMQP_BASIC_USER_ID_FLAG, &Wire::user_id, &Raw::user_id},
    {AMQP_BASIC_APP_ID_FLAG, &Wire::app_id, &Raw::app_id},
    {AMQP_BASIC_CLUSTER_ID_FLAG, &Wire::cluster_id, &Raw::cluster_id},
}};

// Calls `visit` with each Property.
void ForEachProperty(const auto& visit) {
  for (const auto& property : kTexts) visit(property);
  visit(Property<uint8_t, uint8_t>{AMQP_BASIC_DELIVERY_MODE_FLAG,
                                   &Wire::delivery_mode, &Raw::delivery_mode});
  visit(Property<uint8_t, uint8_t>{AMQP_BASIC_PRIORITY_FLAG, &Wire::priority,
                                   &Raw::priority});
  visit(Property<uint64_t, uint64_t>{AMQP_BASIC_TIMESTAMP_FLAG,
                                     &Wire::timestamp, &Raw::timestamp});
}

absl::string_view Short(absl::string_view text) {
  return text.substr(0, kMaxNameBytes);
}

std::string FromWire(amqp_bytes_t text) { return std::string(AsView(text)); }
auto FromWire(std::integral auto number) { return number; }
amqp_bytes_t ToWire(const std::string& text) { return AsBytes(Short(text)); }
auto ToWire(std::integral auto number) { return number; }

// `name` may point into the header that this replaces.
void Set(absl::string_view name, std::string field, Raw& properties) {
  Raw::Header header = {std::string(name), std::move(field)};
  properties.Remove(header.name);
  properties.headers.push_back(std::move(header));
}

}  // namespace

absl::StatusOr<RawProperties> RawProperties::Parse(
    absl::string_view properties) {
  PropertiesReader reader;
  RETURN_IF_ERROR(reader.Read(properties));
  RawProperties raw;
  ForEachProperty([&](const auto& property) {
    if (!reader.Has(property.flag)) return;
    raw.*property.raw = FromWire(reader.plain().*property.wire);
  });
  for (absl::string_view entries = reader.header_entries(); !entries.empty();) {
    const auto name = TakeShortString(entries);
    const auto field = TakeField(entries);
    if (!name || !field) return MalformedFieldsError();
    raw.headers.push_back({std::string(*name), std::string(*field)});
  }
  return raw;
}

std::string RawProperties::Serialize() const {
  Wire plain{};
  ForEachProperty([&](const auto& property) {
    const auto& value = this->*property.raw;
    if (!value) return;
    plain._flags |= property.flag;
    plain.*property.wire = ToWire(*value);
  });
  std::string entries;
  for (const Header& header : headers) {
    const absl::string_view name = Short(header.name);
    AppendBigEndian(name.size(), 1, entries);
    absl::StrAppend(&entries, name, header.field);
  }
  return WriteProperties(plain, entries);
}

const RawProperties::Header* RawProperties::Find(absl::string_view name) const {
  for (const Header& header : headers) {
    if (header.name == name) return &header;
  }
  return nullptr;
}

std::optional<std::string> RawProperties::FindString(
    absl::string_view name) const {
  const Header* header = Find(name);
  if (header == nullptr ||
      (header->field[0] != 'S' && header->field[0] != 'x')) {
    return std::nullopt;
  }
  return header->field.substr(1 + kLengthBytes);
}

std::optional<int64_t> RawProperties::FindInt(absl::string_view name) const {
  const Header* header = Find(name);
  if (header == nullptr) return std::nullopt;
  const char letter = header->field[0];
  const bool is_signed = absl::StrContains("bsIlL", letter);
  if (!is_signed && !absl::StrContains("Bui", letter)) return std::nullopt;
  const absl::string_view digits = absl::string_view(header->field).substr(1);
  // Moving the sign bit to the top and back extends it.
  const size_t spare_bits = is_signed ? 64 - (8 * digits.size()) : 0;
  return static_cast<int64_t>(ReadBigEndian(digits) << spare_bits) >>
         spare_bits;
}

std::optional<v1::Value> RawProperties::FindValue(
    absl::string_view name) const {
  const Header* header = Find(name);
  if (header == nullptr) return std::nullopt;
  // As a table of one entry, whose name is empty.
  Arguments table;
  if (!DecodeEntries('\0' + header->field, table).ok()) return std::nullopt;
  return std::move(table[""]);
}

void RawProperties::SetString(absl::string_view name, absl::string_view value) {
  std::string field = "S";
  AppendBigEndian(value.size(), kLengthBytes, field);
  absl::StrAppend(&field, value);
  Set(name, std::move(field), *this);
}

void RawProperties::SetInt(absl::string_view name, int64_t value) {
  std::string field = "l";
  AppendBigEndian(value, sizeof(value), field);
  Set(name, std::move(field), *this);
}

absl::Status RawProperties::SetValue(absl::string_view name,
                                     const v1::Value& value) {
  Arguments table;
  table[std::string(name)] = value;
  RETURN_IF_ERROR(ValidateArguments(table));
  ASSIGN_OR_RETURN(const absl::string_view entry, EncodeEntries(table));
  Set(name, std::string(entry.substr(1 + name.size())), *this);
  return absl::OkStatus();
}

void RawProperties::Remove(absl::string_view name) {
  if (Find(name) == nullptr) return;
  // A copy, since `name` may point into a header that moves.
  std::erase_if(headers, [unwanted = std::string(name)](const Header& header) {
    return header.name == unwanted;
  });
}

void RawProperties::Rename(absl::string_view from, absl::string_view to) {
  if (from == to || Find(from) == nullptr) return;
  const std::string old_name(from);
  const std::string new_name(to);
  Remove(new_name);
  for (Header& header : headers) {
    if (header.name == old_name) header.name = new_name;
  }
}

}  // namespace sidehare
