#include <filesystem>
#include <fstream>
#include <iterator>

#include "absl/strings/match.h"
#include "daemon/config/json_schema.h"
#include "daemon/config/shape.h"
#include "tests/unit/config/helpers.h"

namespace sidehare {
namespace {

constexpr char kSchemaPath[] = "config/sidehare.schema.json";

std::string Contents(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void ExpectKeysIn(const std::string& text, const Shape& shape) {
  for (const Shape& key : shape.keys) {
    // These two have no settings, so the reference only names them.
    if (key.key == "logger" || key.key == "tracing") continue;
    EXPECT_TRUE(absl::StrContains(text, key.key + ":")) << key.key;
    ExpectKeysIn(text, key);
  }
  if (shape.item) ExpectKeysIn(text, *shape.item);
}

TEST(ShippedFilesTest, AllLoadAndLackOnlyTheirSecrets) {
  const ScopedVariable dsn("RABBITMQ_DSN", nullptr);
  int files = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator("config")) {
    if (entry.path().extension() != ".yaml") continue;
    ++files;
    const absl::StatusOr<Config> config = LoadConfig(entry.path());
    ASSERT_EQ(config.status(), absl::OkStatus());
    EXPECT_THAT(config->warnings,
                testing::Each(HasSubstr("cannot read the file")));
  }
  EXPECT_GE(files, 7);
}

TEST(ShippedFilesTest, ReferenceHasEveryKey) {
  ExpectKeysIn(Contents("config/reference.yaml"), ConfigShape());
}

TEST(ShippedFilesTest, JsonSchemaIsUpToDate) {
  const std::string schema = ConfigJsonSchema();
  if (Contents(kSchemaPath) == schema) return;
  const std::string fresh = testing::TempDir() + "sidehare.schema.json";
  std::ofstream(fresh) << schema;
  FAIL() << "the schema is stale; run: cp " << fresh << " " << kSchemaPath;
}

}  // namespace
}  // namespace sidehare
