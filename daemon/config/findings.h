#ifndef SIDEHARE_DAEMON_CONFIG_FINDINGS_H_
#define SIDEHARE_DAEMON_CONFIG_FINDINGS_H_

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace sidehare {

// The errors and warnings about one file.
class Findings {
 public:
  explicit Findings(std::string path) : path_(std::move(path)) {}

  // `key` is empty for a fault of the file as a whole.
  void Error(int line, absl::string_view key, absl::string_view text);
  void Warn(int line, absl::string_view key, absl::string_view text);

  size_t error_count() const { return errors_.size() + unlisted_errors_; }
  // Further errors are only counted.
  bool full() const { return errors_.size() >= kMaxListed; }

  // Both are in the file's order.
  absl::Status ToStatus() const;
  std::vector<std::string> Warnings() const;

 private:
  static constexpr size_t kMaxListed = 200;
  using Finding = std::pair<int, std::string>;

  Finding Make(int line, absl::string_view key, absl::string_view text) const;

  std::string path_;
  // By line.
  std::multimap<int, std::string> errors_;
  size_t unlisted_errors_ = 0;
  std::multimap<int, std::string> warnings_;
};

// Text from the file, fit for a message: quoted, cut short, and left out if it
// may be part of a URI with a password.
std::string Shown(absl::string_view text);

// "parent.key", with quotes around a key that needs them.
std::string KeyPath(absl::string_view parent, absl::string_view key);

// The mend for a name that is not among `known`: the nearest, or else a list.
std::string Suggestion(absl::string_view name,
                       const std::vector<absl::string_view>& known);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_CONFIG_FINDINGS_H_
