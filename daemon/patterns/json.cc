#include "daemon/patterns/json.h"

#include <simdjson.h>

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "daemon/base/bom.h"

namespace sidehare {
namespace {

namespace ondemand = simdjson::ondemand;

// A parser keeps several times its largest input, so larger ones get their own.
constexpr size_t kMaxBytesForSharedParser = size_t{256} << 10;

bool IsJsonSpace(char c) {
  return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

absl::string_view Trimmed(absl::string_view text) {
  while (!text.empty() && IsJsonSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsJsonSpace(text.back())) text.remove_suffix(1);
  return text;
}

bool ConsumeDigits(absl::string_view& text) {
  const size_t before = text.size();
  while (!text.empty() && absl::ascii_isdigit(text[0])) text.remove_prefix(1);
  return text.size() < before;
}

bool ConsumeOneOf(absl::string_view& text, char a, char b) {
  if (text.empty() || (text[0] != a && text[0] != b)) return false;
  text.remove_prefix(1);
  return true;
}

// simdjson judges numbers and escapes only by converting them, and so refuses
// valid ones: integers past 64 bits, 1e999, half a surrogate pair.
bool IsNumber(absl::string_view token) {
  absl::ConsumePrefix(&token, "-");
  if (!absl::ConsumePrefix(&token, "0") && !ConsumeDigits(token)) return false;
  if (absl::ConsumePrefix(&token, ".") && !ConsumeDigits(token)) return false;
  if (ConsumeOneOf(token, 'e', 'E')) {
    ConsumeOneOf(token, '+', '-');
    if (!ConsumeDigits(token)) return false;
  }
  return token.empty();
}

// `token` is a whole string, so a quote follows any escape that is cut short.
bool HasValidEscapes(absl::string_view token) {
  for (size_t at = token.find('\\'); at != absl::string_view::npos;
       at = token.find('\\', at + 2)) {
    const bool valid =
        token[at + 1] == 'u'
            ? std::ranges::all_of(token.substr(at + 2, 4), absl::ascii_isxdigit)
            : absl::StrContains(R"("\/bfnrt)", token[at + 1]);
    if (!valid) return false;
  }
  return true;
}

std::optional<std::string> Unescaped(absl::string_view token) {
  if (token.front() != '"') return std::nullopt;
  if (!absl::StrContains(token, '\\')) {
    return std::string(token.substr(1, token.size() - 2));
  }
  simdjson::dom::parser parser;
  std::string_view text;
  if (parser.parse(token.data(), token.size()).get(text)) return std::nullopt;
  return std::string(text);
}

// Visits every value, since simdjson's On Demand checks only what is visited.
class Checker {
 public:
  simdjson::error_code Check(absl::string_view text, int max_depth,
                             JsonView::Members& members) {
    text_ = text;
    has_escapes_ = absl::StrContains(text, '\\');
    // Inside an array a lone scalar needs no code of its own, and some token
    // follows every value.
    padded_.assign("[").append(text.data(), text.size()).append("]");
    const size_t size = padded_.size();
    padded_.append(simdjson::SIMDJSON_PADDING, ' ');
    SIMDJSON_TRY(
        parser_.iterate(padded_.data(), size, padded_.size()).get(document_));
    ondemand::array wrapper;
    SIMDJSON_TRY(document_.get_array().get(wrapper));
    for (auto only : wrapper) {
      std::string_view first;
      SIMDJSON_TRY(only.raw_json_token().get(first));
      SIMDJSON_TRY(Visit(only, max_depth, &members));
      return End(first) == &padded_[size - 1] ? simdjson::SUCCESS
                                              : simdjson::TRAILING_CONTENT;
    }
    return simdjson::TAPE_ERROR;
  }

 private:
  // NOLINTBEGIN(misc-no-recursion): `depth_left` bounds it.
  simdjson::error_code Visit(simdjson::simdjson_result<ondemand::value> result,
                             int depth_left, JsonView::Members* members) {
    ondemand::value value;
    SIMDJSON_TRY(std::move(result).get(value));
    const std::string_view raw = value.raw_json_token();
    if (raw[0] == '{' || raw[0] == '[') {
      if (depth_left == 0) return simdjson::DEPTH_ERROR;
      return raw[0] == '{' ? VisitObject(value, depth_left - 1, members)
                           : VisitArray(value, depth_left - 1);
    }
    const absl::string_view token = Trimmed({raw.data(), raw.size()});
    if (raw[0] == '"') {
      SIMDJSON_TRY(value.get_raw_json_string().error());
      return CheckString(token);
    }
    const bool valid = IsNumber(token) || token == "true" || token == "false" ||
                       token == "null";
    return valid ? simdjson::SUCCESS : simdjson::INCORRECT_TYPE;
  }

  simdjson::error_code VisitArray(ondemand::value value, int depth_left) {
    ondemand::array array;
    SIMDJSON_TRY(value.get_array().get(array));
    for (auto element : array) {
      SIMDJSON_TRY(Visit(element, depth_left, nullptr));
    }
    return simdjson::SUCCESS;
  }

  simdjson::error_code VisitObject(ondemand::value value, int depth_left,
                                   JsonView::Members* members) {
    ondemand::object object;
    SIMDJSON_TRY(value.get_object().get(object));
    for (auto result : object) {
      ondemand::field field;
      SIMDJSON_TRY(std::move(result).get(field));
      const std::string_view first = field.value().raw_json_token();
      absl::string_view key = Original(field.key().raw() - 1, first.data());
      key = Trimmed(key.substr(0, key.size() - 1));  // without the colon
      SIMDJSON_TRY(CheckString(key));
      SIMDJSON_TRY(Visit(std::move(field).value(), depth_left, nullptr));
      if (members == nullptr) continue;
      members->push_back({key, Original(first.data(), End(first))});
    }
    return simdjson::SUCCESS;
  }
  // NOLINTEND(misc-no-recursion)

  simdjson::error_code CheckString(absl::string_view token) const {
    return !has_escapes_ || HasValidEscapes(token) ? simdjson::SUCCESS
                                                   : simdjson::STRING_ERROR;
  }

  // Where the next token starts, after the value just visited, which began with
  // the token `first`. Past the wrapper if there is none.
  const char* End(std::string_view first) {
    if (first[0] != '{' && first[0] != '[') return first.data() + first.size();
    const char* next = nullptr;
    if (document_.current_location().get(next)) {
      return &padded_[text_.size() + 2];
    }
    return next;
  }

  // The same stretch of the caller's text.
  absl::string_view Original(const char* begin, const char* end) const {
    return Trimmed(text_.substr(begin - padded_.data() - 1, end - begin));
  }

  ondemand::parser parser_;
  ondemand::document document_;
  std::string padded_;
  absl::string_view text_;
  bool has_escapes_ = false;
};

absl::string_view Explain(simdjson::error_code error) {
  switch (error) {
    case simdjson::UTF8_ERROR:
      return "it is not UTF-8";
    case simdjson::UNCLOSED_STRING:
      return "a string is not closed";
    case simdjson::UNESCAPED_CHARS:
      return "a string holds a line break or another control character";
    case simdjson::STRING_ERROR:
      return "a string holds an unknown escape";
    case simdjson::INCORRECT_TYPE:
      return "a value is missing or malformed; text needs double quotes";
    case simdjson::TRAILING_CONTENT:
      return "more follows the first value";
    default:
      return "a value, comma, colon, bracket or double quote is missing or "
             "misplaced";
  }
}

}  // namespace

absl::StatusOr<JsonView> JsonView::Parse(absl::string_view text,
                                         int max_depth) {
  JsonView view;
  view.text_ = Trimmed(WithoutBom(text));
  thread_local Checker shared;
  const simdjson::error_code error =
      text.size() <= kMaxBytesForSharedParser
          ? shared.Check(view.text_, max_depth, view.members_)
          : Checker().Check(view.text_, max_depth, view.members_);
  if (error == simdjson::SUCCESS) return view;
  if (error == simdjson::DEPTH_ERROR) {
    return absl::InvalidArgumentError(
        absl::StrCat("is nested more than ", max_depth, " deep; flatten it"));
  }
  return absl::InvalidArgumentError(
      absl::StrCat("is not valid JSON: ", Explain(error)));
}

std::optional<absl::string_view> JsonView::Find(absl::string_view key) const {
  for (size_t i = members_.size(); i-- > 0;) {
    const absl::string_view written = members_[i].key;
    // Escapes only ever make a key longer.
    const bool same = written.size() == key.size() + 2
                          ? written.substr(1, key.size()) == key
                          : written.size() > key.size() + 2 &&
                                absl::StrContains(written, '\\') &&
                                Unescaped(written) == key;
    if (same) return members_[i].value;
  }
  return std::nullopt;
}

std::optional<std::string> JsonView::FindString(absl::string_view key) const {
  const std::optional<absl::string_view> value = Find(key);
  return value ? Unescaped(*value) : std::nullopt;
}

}  // namespace sidehare
