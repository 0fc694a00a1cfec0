#ifndef SIDEHARE_TESTS_FUZZ_FUZZ_H_
#define SIDEHARE_TESTS_FUZZ_FUZZ_H_

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/string_view.h"
#include "daemon/base/text.h"

#define REQUIRE(...)                                                  \
  do {                                                                \
    if (!(__VA_ARGS__)) {                                             \
      std::fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, __LINE__, \
                   #__VA_ARGS__);                                     \
      std::abort();                                                   \
    }                                                                 \
  } while (false)

// Makes `function`, which takes the input as a string_view, the fuzz target.
#define FUZZ_TARGET(function)                                               \
  extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) { \
    function({reinterpret_cast<const char*>(data), size});                  \
    return 0;                                                               \
  }

namespace sidehare {

// Fit for a log: UTF-8, one line, no control codes.
inline bool IsOneLine(absl::string_view text) {
  return Printable(text) == text;
}

// Protobuf refuses a string that is not UTF-8, and nesting past its limit.
template <typename Proto>
bool ClientCanParse(const Proto& proto) {
  return Proto().ParseFromString(proto.SerializeAsString());
}

}  // namespace sidehare

#endif  // SIDEHARE_TESTS_FUZZ_FUZZ_H_
