#ifndef SIDEHARE_DAEMON_WIRE_BASIC_PROPERTIES_H_
#define SIDEHARE_DAEMON_WIRE_BASIC_PROPERTIES_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "daemon/wire/rabbitmq_c.h"

// rabbitmq-c's codec for properties, with the headers kept out of its hands, so
// that headers it cannot take do not cost a message its other properties.
namespace sidehare {

// Points into itself and into the bytes that it read.
class PropertiesReader {
 public:
  PropertiesReader() = default;
  PropertiesReader(const PropertiesReader&) = delete;
  PropertiesReader& operator=(const PropertiesReader&) = delete;

  absl::Status Read(absl::string_view properties);

  bool Has(amqp_flags_t flag) const { return (plain_._flags & flag) != 0; }
  // Only the fields whose flags it Has.
  const amqp_basic_properties_t& plain() const { return plain_; }
  // Unchecked, and without the table's length.
  absl::string_view header_entries() const { return header_entries_; }

 private:
  std::string without_headers_;
  amqp_basic_properties_t plain_{};
  absl::string_view header_entries_;
};

// `plain` must have no headers, and no string longer than 255 bytes.
std::string WriteProperties(amqp_basic_properties_t& plain,
                            absl::string_view header_entries);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_WIRE_BASIC_PROPERTIES_H_
