#ifndef SIDEHARE_DAEMON_CONFIG_VARIABLES_H_
#define SIDEHARE_DAEMON_CONFIG_VARIABLES_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sidehare {

// Replaces ${NAME}, ${NAME:-fallback} and $$. The fallback is for a variable
// that is unset or empty, and may hold variables itself; a variable's value is
// taken as it is. What variables add is taken from `budget`. An error names
// every unset variable.
absl::StatusOr<std::string> ExpandVariables(absl::string_view text,
                                            size_t& budget);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_CONFIG_VARIABLES_H_
