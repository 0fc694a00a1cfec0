#ifndef SIDEHARE_DAEMON_BASE_STATUS_MACROS_H_
#define SIDEHARE_DAEMON_BASE_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"

#define RETURN_IF_ERROR(expression)                                         \
  do {                                                                      \
    if (absl::Status status_of_step = (expression); !status_of_step.ok()) { \
      return status_of_step;                                                \
    }                                                                       \
  } while (false)

#define SIDEHARE_JOIN_TOKENS(a, b) a##b
#define SIDEHARE_JOIN(a, b) SIDEHARE_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSIGN_OR_RETURN(target, expression)            \
  auto SIDEHARE_JOIN(result_, __LINE__) = (expression); \
  if (!SIDEHARE_JOIN(result_, __LINE__).ok()) {         \
    return SIDEHARE_JOIN(result_, __LINE__).status();   \
  }                                                     \
  target = *std::move(SIDEHARE_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

#endif  // SIDEHARE_DAEMON_BASE_STATUS_MACROS_H_
