#include "daemon/config/findings.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "daemon/base/text.h"

namespace sidehare {
namespace {

constexpr size_t kMaxShownBytes = 80;
constexpr size_t kMaxSuggestions = 24;

std::vector<std::string> Texts(
    const std::multimap<int, std::string>& findings) {
  std::vector<std::string> texts;
  texts.reserve(findings.size());
  for (const auto& [line, text] : findings) texts.push_back(text);
  return texts;
}

size_t EditDistance(absl::string_view a, absl::string_view b) {
  a = a.substr(0, kMaxShownBytes);
  b = b.substr(0, kMaxShownBytes);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const bool same =
          absl::ascii_tolower(letter) == absl::ascii_tolower(b[j]);
      const size_t best =
          std::min({row[j] + 1, row[j + 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

// A DSN may be put where a path or a name belongs, and the checks of those
// quote it. This drops the rest of such a quotation.
std::string WithoutCredentials(absl::string_view text) {
  constexpr absl::string_view kAfterScheme = "://";
  std::string result;
  while (absl::StrContains(text, kAfterScheme)) {
    const size_t begin = text.find(kAfterScheme) + kAfterScheme.size();
    size_t end = begin;
    while (end < text.size() && text[end] != '"') {
      end += text[end] == '\\' ? 2 : 1;
    }
    if (end >= text.size()) break;
    const bool harmless = text.find_first_of(":@", begin) > end;
    absl::StrAppend(&result, text.substr(0, harmless ? end : begin),
                    harmless ? "" : "...");
    text.remove_prefix(end);
  }
  return absl::StrCat(result, text);
}

}  // namespace

Findings::Finding Findings::Make(int line, absl::string_view key,
                                 absl::string_view text) const {
  return {line,
          absl::StrCat(path_, ":", line, ": ", key, key.empty() ? "" : ": ",
                       WithoutCredentials(text))};
}

void Findings::Error(int line, absl::string_view key, absl::string_view text) {
  if (full()) {
    ++unlisted_errors_;
  } else {
    errors_.insert(Make(line, key, text));
  }
}

void Findings::Warn(int line, absl::string_view key, absl::string_view text) {
  if (warnings_.size() < kMaxListed) warnings_.insert(Make(line, key, text));
}

absl::Status Findings::ToStatus() const {
  if (errors_.empty()) return absl::OkStatus();
  std::vector<std::string> lines = Texts(errors_);
  if (unlisted_errors_ > 0) {
    lines.push_back(
        absl::StrCat(path_, ": ", unlisted_errors_, " more errors"));
  }
  return absl::InvalidArgumentError(absl::StrJoin(lines, "\n"));
}

std::vector<std::string> Findings::Warnings() const { return Texts(warnings_); }

std::string Shown(absl::string_view text) {
  if (absl::StrContains(text, '@') || absl::StrContains(text, "://")) {
    return "(text that may hold a password)";
  }
  return absl::StrCat(Quoted(CutUtf8(text, kMaxShownBytes)),
                      text.size() > kMaxShownBytes ? "..." : "");
}

std::string KeyPath(absl::string_view parent, absl::string_view key) {
  const bool plain =
      !key.empty() && key.size() <= kMaxShownBytes &&
      std::ranges::all_of(key, [](char c) {
        return absl::ascii_isalnum(c) || absl::StrContains("-._", c);
      });
  return absl::StrCat(parent, parent.empty() ? "" : ".",
                      plain ? std::string(key) : Shown(key));
}

std::string Suggestion(absl::string_view name,
                       const std::vector<absl::string_view>& known) {
  if (known.empty()) return "remove it";
  const absl::string_view nearest = std::ranges::min(
      known, {},
      [&](absl::string_view one) { return EditDistance(name, one); });
  if (EditDistance(name, nearest) <= std::max<size_t>(2, nearest.size() / 3) ||
      known.size() == 1 || known.size() > kMaxSuggestions) {
    return absl::StrCat("did you mean ", Shown(nearest), "?");
  }
  return absl::StrCat(
      "write one of ",
      absl::StrJoin(known, ", ", [](std::string* out, absl::string_view one) {
        out->append(KeyPath("", one));
      }));
}

}  // namespace sidehare
