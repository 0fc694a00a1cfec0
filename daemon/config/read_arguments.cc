#include <algorithm>
#include <charconv>
#include <cmath>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "daemon/config/sections.h"

namespace sidehare {
namespace {

bool AllDigits(absl::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

// Returns false if the text is not an integer of YAML 1.2's core schema.
bool ReadInteger(const Field& field, absl::string_view text, v1::Value& value) {
  text = absl::StripPrefix(text, "+");
  int base = 10;
  if (absl::ConsumePrefix(&text, "0x")) {
    base = 16;
  } else if (absl::ConsumePrefix(&text, "0o")) {
    base = 8;
  }
  int64_t number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number, base);
  if (text.empty() || end != text.end()) return false;
  if (error != std::errc()) {
    field.Error("does not fit 64 bits; put it in quotes to make it a string");
  } else if (base == 10 && text.size() > 1 && text.front() == '0') {
    field.Error(
        "starts with 0, so it may be octal, decimal or text; remove the 0, or "
        "put it in quotes");
  }
  value.set_int_value(number);
  return true;
}

void ReadScalar(const Field& field, v1::Value& value) {
  std::string text;
  if (!field.Text(text)) return;
  value.set_string_value(text);
  if (field.node()->quoted || text != field.node()->text) return;
  if (ReadInteger(field, text, value)) return;
  double real = 0;
  if (text == "true" || text == "True" || text == "TRUE") {
    value.set_bool_value(true);
  } else if (text == "false" || text == "False" || text == "FALSE") {
    value.set_bool_value(false);
  } else if (text.find_first_not_of("0123456789+-.eE") == std::string::npos &&
             absl::SimpleAtod(text, &real)) {
    value.set_double_value(real);
  }
}

void ReadValue(const Field& field, v1::Value& value) {
  switch (field.node()->kind) {
    case YamlNode::Kind::kNull:
      break;
    case YamlNode::Kind::kScalar:
      ReadScalar(field, value);
      break;
    case YamlNode::Kind::kList:
      field.List([list = value.mutable_list_value()](const Field& item) {
        ReadValue(item, *list->add_values());
      });
      break;
    case YamlNode::Kind::kMap:
      ReadArguments(field, *value.mutable_table_value()->mutable_fields());
      break;
  }
}

}  // namespace

void ReadArguments(const Field& field, Arguments& arguments,
                   Field::NamedVisitor on_read) {
  if (field.Record(Shape::Kind::kArguments) != nullptr) return;
  field.Map([&](const std::string& name, const Field& entry) {
    // Inside { }, YAML makes keys with no value of "100,000" and "a:1".
    if (entry.node()->kind == YamlNode::Kind::kNull &&
        (AllDigits(name) || absl::StrContains(name, ':'))) {
      return entry.Error(
          "is a key with no value; write numbers without commas, and a space "
          "after each colon");
    }
    const size_t errors = entry.error_count();
    v1::Value value;
    ReadValue(entry, value);
    if (entry.error_count() != errors) return;
    arguments[name] = std::move(value);
    on_read(name, entry);
  });
}

}  // namespace sidehare
