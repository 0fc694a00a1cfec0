#include "daemon/config/variables.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "daemon/base/status_macros.h"

namespace sidehare {
namespace {

absl::Status Malformed() {
  return absl::InvalidArgumentError(
      "has a \"${\" that is no variable; write ${NAME} or ${NAME:-fallback}, "
      "or $$ for a \"$\"");
}

class Expansion {
 public:
  Expansion(absl::string_view text, size_t& budget)
      : rest_(text), budget_(budget) {}

  absl::StatusOr<std::string> Run() && {
    while (!rest_.empty()) {
      if (absl::ConsumePrefix(&rest_, "${")) {
        RETURN_IF_ERROR(Variable());
      } else if (fallbacks_ > 0 && absl::ConsumePrefix(&rest_, "}")) {
        if (fallbacks_-- == unused_from_) unused_from_ = 0;
      } else {
        if (unused_from_ == 0) result_ += rest_.front();
        if (!absl::ConsumePrefix(&rest_, "$$")) rest_.remove_prefix(1);
      }
    }
    if (fallbacks_ > 0) return Malformed();
    if (unset_.empty()) return std::move(result_);
    return absl::InvalidArgumentError(absl::StrCat(
        "the environment does not set ", absl::StrJoin(unset_, ", "),
        "; set it, or write ${", *unset_.begin(), ":-fallback}"));
  }

 private:
  absl::Status Variable() {
    const auto* end = std::ranges::find_if_not(
        rest_, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
    const std::string name(rest_.begin(), end);
    rest_.remove_prefix(name.size());
    const bool has_fallback = absl::ConsumePrefix(&rest_, ":-");
    if (name.empty() || (!has_fallback && !absl::ConsumePrefix(&rest_, "}"))) {
      return Malformed();
    }
    if (has_fallback) ++fallbacks_;
    if (unused_from_ != 0) return absl::OkStatus();

    // NOLINTNEXTLINE(concurrency-mt-unsafe): the daemon never sets variables.
    const char* found = std::getenv(name.c_str());
    if (found == nullptr && !has_fallback) unset_.insert(name);
    const absl::string_view value = absl::NullSafeStringView(found);
    if (value.size() > budget_) {
      return absl::InvalidArgumentError(
          "variables add more than 32MiB to the file; use shorter ones");
    }
    budget_ -= value.size();
    absl::StrAppend(&result_, value);
    if (has_fallback && !value.empty()) unused_from_ = fallbacks_;
    return absl::OkStatus();
  }

  absl::string_view rest_;
  size_t& budget_;
  std::string result_;
  std::set<std::string> unset_;
  // How many fallbacks are open, and the outermost that is not needed, or 0.
  size_t fallbacks_ = 0;
  size_t unused_from_ = 0;
};

}  // namespace

absl::StatusOr<std::string> ExpandVariables(absl::string_view text,
                                            size_t& budget) {
  return Expansion(text, budget).Run();
}

}  // namespace sidehare
