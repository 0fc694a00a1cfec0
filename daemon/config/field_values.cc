// Field's readers of single values.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "daemon/base/text.h"
#include "daemon/config/field.h"
#include "daemon/model/topology.h"

namespace sidehare {
namespace {

constexpr std::array<absl::string_view, 4> kSizeUnits = {"B", "KiB", "MiB",
                                                         "GiB"};
constexpr size_t kUnitStep = 1024;

std::string FormatSize(size_t bytes) {
  size_t unit = 0;
  for (; unit + 1 < kSizeUnits.size() && bytes % kUnitStep == 0; ++unit) {
    bytes /= kUnitStep;
  }
  return absl::StrCat(bytes, kSizeUnits[unit]);
}

// Kubernetes' "Mi" is taken too. "MB" is not, since it has two meanings.
std::optional<double> ParseSize(absl::string_view text) {
  const absl::string_view digits =
      text.substr(0, text.find_first_not_of("0123456789."));
  const absl::string_view unit =
      absl::StripLeadingAsciiWhitespace(text.substr(digits.size()));
  double bytes = 0;
  if (!absl::SimpleAtod(digits, &bytes)) return std::nullopt;
  for (const absl::string_view known : kSizeUnits) {
    if (absl::EqualsIgnoreCase(unit, known) ||
        unit == absl::StripSuffix(known, "B")) {
      return std::floor(bytes);
    }
    bytes *= kUnitStep;
  }
  return std::nullopt;
}

std::string OutOfRange(absl::string_view min, absl::string_view max) {
  return absl::StrCat("is out of range; write from ", min, " to ", max);
}

// Empty if the file can be read.
std::string WhyUnreadable(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) {
    return std::generic_category().message(errno);
  }
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored) ? "Is a directory" : "";
}

}  // namespace

bool Field::Refuse(absl::string_view fault) const {
  Error(
      absl::StrCat(absl::StrContains(node_->text, "${") ? "the value of " : "",
                   Shown(node_->text), " ", fault));
  return false;
}

std::optional<std::string> Field::Word() const {
  std::optional<std::string> text = Scalar();
  if (text) absl::StripAsciiWhitespace(&*text);
  return text;
}

std::string Field::Resolve(const std::string& path) const {
  return std::filesystem::path(document_->folder) / path;
}

bool Field::Text(std::string& out) const {
  if (Shape* shape = Record(Shape::Kind::kText)) shape->default_value = out;
  std::optional<std::string> text = Scalar();
  if (!text) return false;
  out = *std::move(text);
  return true;
}

bool Field::Name(std::string& out) const {
  std::string name = out;
  if (!Text(name)) return false;
  if (name.empty()) return Refuse("is empty; write a name");
  if (name.size() > kMaxNameBytes) {
    return Refuse("is longer than 255 bytes; shorten it");
  }
  out = std::move(name);
  return true;
}

bool Field::Choice(std::string& out,
                   const std::vector<absl::string_view>& choices) const {
  if (Shape* shape = Record(Shape::Kind::kChoice)) {
    shape->default_value = out;
    for (const auto choice : choices) shape->choices.emplace_back(choice);
  }
  const std::optional<std::string> word = Word();
  if (!word) return false;
  for (const absl::string_view choice : choices) {
    if (!absl::EqualsIgnoreCase(*word, choice)) continue;
    out = std::string(choice);
    return true;
  }
  return Refuse(absl::StrCat("is not allowed; write one of ",
                             absl::StrJoin(choices, ", ")));
}

bool Field::Flag(bool& out) const {
  if (Shape* shape = Record(Shape::Kind::kFlag)) {
    shape->default_value = out ? "true" : "false";
  }
  const std::optional<std::string> word = Word();
  if (!word) return false;
  const bool on = absl::EqualsIgnoreCase(*word, "on");
  if (on || absl::EqualsIgnoreCase(*word, "off")) {
    out = on;
    return true;
  }
  return absl::SimpleAtob(*word, &out) ||
         Refuse("is neither true nor false; write one of those");
}

bool Field::Integer(uint32_t& out, uint32_t min, uint32_t max) const {
  if (Shape* shape = Record(Shape::Kind::kInteger)) {
    if (out >= min) shape->default_value = absl::StrCat(out);
    shape->min = min;
    shape->max = max;
  }
  const std::optional<std::string> word = Word();
  if (!word) return false;
  uint32_t number = 0;
  if (!absl::SimpleAtoi(*word, &number) || number < min || number > max) {
    return Refuse(absl::StrCat("is not allowed; write a whole number from ",
                               min, " to ", max));
  }
  out = number;
  return true;
}

bool Field::Real(double& out, int min, int max) const {
  if (Shape* shape = Record(Shape::Kind::kReal)) {
    shape->default_value = absl::StrCat(out);
    shape->min = min;
    shape->max = max;
  }
  const std::optional<std::string> word = Word();
  if (!word) return false;
  double number = 0;
  if (!absl::SimpleAtod(*word, &number) || std::isnan(number) || number < min ||
      number > max) {
    return Refuse(absl::StrCat("is not allowed; write a number from ", min,
                               " to ", max, ", such as 1.5"));
  }
  out = number;
  return true;
}

bool Field::Time(Duration& out, Duration min, Duration max) const {
  if (Shape* shape = Record(Shape::Kind::kDuration)) {
    shape->default_value = FormatDuration(out);
  }
  const std::optional<std::string> word = Word();
  if (!word) return false;
  absl::Duration time;
  if (!absl::ParseDuration(*word, &time)) {
    double number = 0;
    return Refuse(absl::SimpleAtod(*word, &number)
                      ? "has no unit; write a duration such as \"30s\""
                      : "is not a duration; write one such as \"500ms\", "
                        "\"30s\" or \"1h30m\"");
  }
  if (time < absl::FromChrono(min) || time > absl::FromChrono(max)) {
    return Refuse(OutOfRange(FormatDuration(min), FormatDuration(max)));
  }
  out = absl::ToChronoNanoseconds(time);
  return true;
}

bool Field::Size(size_t& out, size_t min, size_t max) const {
  if (Shape* shape = Record(Shape::Kind::kSize); shape != nullptr && out > 0) {
    shape->default_value = FormatSize(out);
  }
  const std::optional<std::string> word = Word();
  if (!word) return false;
  const std::optional<double> bytes = ParseSize(*word);
  if (!bytes) {
    return Refuse(
        "is not a size; write a number of bytes, or one such as \"64KiB\", "
        "\"16MiB\" or \"1GiB\"");
  }
  if (*bytes < static_cast<double>(min) || *bytes > static_cast<double>(max)) {
    return Refuse(OutOfRange(FormatSize(min), FormatSize(max)));
  }
  out = static_cast<size_t>(*bytes);
  return true;
}

bool Field::FileMode(uint32_t& out) const {
  if (Shape* shape = Record(Shape::Kind::kFileMode)) {
    shape->default_value = absl::StrFormat("%04o", out);
  }
  const std::optional<std::string> word = Word();
  if (!word) return false;
  const absl::string_view digits = absl::StripPrefix(*word, "0o");
  uint32_t mode = 0;
  const char* end = std::from_chars(digits.begin(), digits.end(), mode, 8).ptr;
  // This also refuses 432, which is 0660 after a tool has made it decimal.
  if (end != digits.end() || mode < 0600 || mode > 0777) {
    return Refuse(
        "is not a mode that lets the owner read and write; write octal digits "
        "in quotes, such as \"0660\"");
  }
  out = mode;
  return true;
}

bool Field::File(std::string& out, FileKind kind) const {
  std::string path;
  if (!Text(path)) return false;
  if (path.empty()) return Refuse("is empty; write a path, or remove the key");
  out = Resolve(path);
  const std::string why = WhyUnreadable(out);
  if (why.empty()) return true;
  if (kind == FileKind::kRequired) {
    Error(absl::StrCat("cannot read ", Quoted(out), ": ", why,
                       "; a relative path starts at this file's folder"));
    return false;
  }
  // Not the path: it may be the secret itself, written there by mistake.
  Warn(absl::StrCat("cannot read the file: ", why,
                    "; it must be readable where the daemon runs, and a "
                    "relative path starts at this file's folder"));
  return true;
}

}  // namespace sidehare
