#include "daemon/middleware/json_text.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"

namespace sidehare {
namespace {

using Json = nlohmann::json;

absl::Status NotJson(size_t position) {
  return absl::InvalidArgumentError(
      absl::StrCat("is not JSON: it goes wrong at byte ", position));
}

// Builds nothing, and stops at the first fault.
class SyntaxCheck final : public Json::json_sax_t {
 public:
  const absl::Status& status() const { return status_; }

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool key(string_t&) override { return true; }
  bool start_object(size_t) override { return Nest(1); }
  bool end_object() override { return Nest(-1); }
  bool start_array(size_t) override { return Nest(1); }
  bool end_array() override { return Nest(-1); }
  bool parse_error(size_t position, const std::string&,
                   const Json::exception&) override {
    status_ = NotJson(position);
    return false;
  }

 private:
  bool Nest(int change) {
    depth_ += change;
    if (depth_ <= kMaxJsonNesting) return true;
    status_ = absl::InvalidArgumentError(absl::StrCat(
        "is nested more than ", kMaxJsonNesting, " deep; flatten it"));
    return false;
  }

  int depth_ = 0;
  absl::Status status_;
};

void MakeWholeNumbersIntegers(Json& value) {
  if (value.is_structured()) {
    for (Json& inner : value) MakeWholeNumbersIntegers(inner);
  } else if (value.is_number_float()) {
    const double number = value.get<double>();
    if (std::abs(number) < 0x1p63 && std::trunc(number) == number) {
      value = static_cast<int64_t>(number);
    }
  }
}

}  // namespace

absl::Status CheckJson(absl::string_view text) {
  // The parser would take a NUL for the end, and pass whatever follows it.
  if (const size_t nul = text.find('\0'); nul != absl::string_view::npos) {
    return NotJson(nul + 1);
  }
  SyntaxCheck check;
  Json::sax_parse(text.begin(), text.end(), &check);
  return check.status();
}

absl::StatusOr<Json> ParseJson(absl::string_view text) {
  RETURN_IF_ERROR(CheckJson(text));
  Json value = Json::parse(text.begin(), text.end());
  MakeWholeNumbersIntegers(value);
  return absl::StatusOr<Json>(absl::in_place, std::move(value));
}

}  // namespace sidehare
