#ifndef SIDEHARE_DAEMON_CONFIG_SHAPE_H_
#define SIDEHARE_DAEMON_CONFIG_SHAPE_H_

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

namespace sidehare {

// What one place in the file takes, as the parser's own calls describe it.
struct Shape {
  enum class Kind : uint8_t {
    kText,
    kFlag,
    kInteger,
    kReal,
    kDuration,
    kSize,
    kFileMode,
    kChoice,
    kArguments,
    kList,
    kMap,
  };

  Kind kind = Kind::kText;
  std::string key;
  std::string description;
  bool required = false;
  // As a file would write it; empty if there is none.
  std::string default_value;
  // For numbers.
  int64_t min = 0;
  int64_t max = 0;
  std::vector<std::string> choices;
  // A map's fixed keys.
  std::list<Shape> keys;
  // A list's items, or the values under names that the user chooses.
  std::unique_ptr<Shape> item;
};

// The shape of the whole file.
Shape ConfigShape();

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_CONFIG_SHAPE_H_
