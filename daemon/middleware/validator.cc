#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "daemon/base/text.h"
#include "daemon/middleware/json_schema.h"
#include "daemon/middleware/json_text.h"
#include "daemon/middleware/middleware.h"
#include "daemon/model/content_type.h"
#include "daemon/model/topology.h"

namespace sidehare {
namespace {

using Schemas = absl::flat_hash_map<std::string, std::unique_ptr<JsonSchema>>;

// Spring and others put the character set in `content_encoding`.
bool IsPlainText(absl::string_view content_encoding) {
  for (const char* plain : {"", "identity", "utf-8", "utf8", "us-ascii"}) {
    if (absl::EqualsIgnoreCase(content_encoding, plain)) return true;
  }
  return false;
}

class Validator final : public ImmediateMiddleware {
 public:
  explicit Validator(Schemas schemas) : schemas_(std::move(schemas)) {}

 private:
  absl::Status Handle(const std::string& /*bus*/, const Passage& /*passage*/,
                      v1::Message& message) override {
    const absl::Status status = CheckBody(message);
    if (status.ok()) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        "validator: the body of a message of type ",
        Quoted(CutUtf8(message.type(), kMaxNameBytes)), " ", status.message()));
  }

  absl::Status CheckBody(const v1::Message& message) const {
    const bool plain = IsPlainText(message.content_encoding());
    const auto schema = schemas_.find(message.type());
    if (schema == schemas_.end()) {
      return plain && ClaimsJson(message.content_type())
                 ? CheckJson(message.body())
                 : absl::OkStatus();
    }
    absl::Status status = schema->second->Check(message.body());
    if (status.ok() || plain) return status;
    return absl::InvalidArgumentError(
        absl::StrCat(status.message(),
                     "; its content_encoding is not undone for the check"));
  }

  const Schemas schemas_;
};

absl::StatusOr<std::unique_ptr<JsonSchema>> ReadSchema(
    const std::string& path) {
  errno = 0;
  const std::ifstream file(path, std::ios::binary);
  std::ostringstream text;
  if (!(text << file.rdbuf()) && errno != 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot be read: ", std::strerror(errno)));
  }
  return JsonSchema::Compile(text.str());
}

}  // namespace

absl::StatusOr<std::shared_ptr<Middleware>> NewValidator(
    const std::map<std::string, std::string>& schemas) {
  Schemas compiled;
  std::vector<std::string> faults;
  for (const auto& [type, path] : schemas) {
    auto schema = ReadSchema(path);
    if (schema.ok()) {
      compiled[type] = *std::move(schema);
    } else {
      faults.push_back(
          absl::StrCat("middleware.validator.schemas: ", Quoted(type), ": ",
                       Quoted(path), " ", schema.status().message()));
    }
  }
  if (!faults.empty()) {
    return absl::InvalidArgumentError(absl::StrJoin(faults, "\n"));
  }
  return std::make_shared<Validator>(std::move(compiled));
}

}  // namespace sidehare
