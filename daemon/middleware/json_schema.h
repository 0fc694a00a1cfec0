#ifndef SIDEHARE_DAEMON_MIDDLEWARE_JSON_SCHEMA_H_
#define SIDEHARE_DAEMON_MIDDLEWARE_JSON_SCHEMA_H_

#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sidehare {

// A JSON Schema of draft 4 to 2020-12, in one file. A keyword that it cannot
// honour, and a $ref to anywhere else, are refused when it is compiled.
//
// It descends through the document itself, because valijson either names no
// path or collects every error, which for a large body takes gigabytes.
//
// Errors continue a sentence whose subject is the text.
class JsonSchema {
 public:
  static absl::StatusOr<std::unique_ptr<JsonSchema>> Compile(
      absl::string_view text);

  virtual ~JsonSchema() = default;

  // Names the first failing path and rule, and never a value.
  virtual absl::Status Check(absl::string_view text) const = 0;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_MIDDLEWARE_JSON_SCHEMA_H_
