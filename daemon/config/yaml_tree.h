#ifndef SIDEHARE_DAEMON_CONFIG_YAML_TREE_H_
#define SIDEHARE_DAEMON_CONFIG_YAML_TREE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "daemon/config/findings.h"

namespace sidehare {

inline constexpr size_t kMaxConfigBytes = size_t{4} << 20;
inline constexpr size_t kMaxConfigNesting = 32;
// With every alias written out. Variables may add as much again.
inline constexpr size_t kMaxExpandedConfigBytes = size_t{32} << 20;

// A YAML value, with aliases and merge keys resolved.
struct YamlNode {
  enum class Kind : uint8_t { kNull, kScalar, kList, kMap };

  struct Child {
    // Empty in a list.
    std::string key;
    int line = 0;
    std::shared_ptr<const YamlNode> value;
  };

  Kind kind = Kind::kNull;
  // For a scalar.
  std::string text;
  // In quotes, or otherwise marked as a string.
  bool quoted = false;
  bool has_anchor = false;
  // A map's keys are unique.
  std::vector<Child> children;
};

// Null after a fault that stops the reading, such as bad syntax or a limit.
std::shared_ptr<const YamlNode> ParseYaml(const std::string& text,
                                          Findings& findings);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_CONFIG_YAML_TREE_H_
