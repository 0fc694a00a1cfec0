#ifndef SIDEHARE_DAEMON_PATTERNS_JSON_H_
#define SIDEHARE_DAEMON_PATTERNS_JSON_H_

#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sidehare {

// How deep an application's data may nest.
inline constexpr int kMaxJsonDepth = 512;

// A checked JSON text, and views of its top-level members if it is an object.
// Values are never converted, so numbers of any size keep their digits. The
// text must outlive it.
class JsonView {
 public:
  struct Member {
    // Each as it is written, so a string has its quotes and escapes.
    absl::string_view key;
    absl::string_view value;
  };
  using Members = absl::InlinedVector<Member, 8>;

  // Accepts exactly RFC 8259, after an optional byte order mark. The error is
  // INVALID_ARGUMENT, reads as the end of a sentence ("is not valid JSON: ...")
  // and quotes nothing of `text`.
  static absl::StatusOr<JsonView> Parse(absl::string_view text,
                                        int max_depth = kMaxJsonDepth);

  // The value, without the white space around it.
  absl::string_view text() const { return text_; }
  const Members& members() const { return members_; }

  // The member's value as it is written. Of repeated keys the last counts.
  std::optional<absl::string_view> Find(absl::string_view key) const;
  bool Has(absl::string_view key) const { return Find(key).has_value(); }
  // Unescaped. Empty unless the member is a string of Unicode characters.
  std::optional<std::string> FindString(absl::string_view key) const;

 private:
  absl::string_view text_;
  Members members_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_PATTERNS_JSON_H_
