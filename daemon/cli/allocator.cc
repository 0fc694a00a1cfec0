// jemalloc's settings. With glibc's allocator a publish costs a fifth more CPU.

#include <jemalloc/jemalloc.h>

#include <cstddef>
#include <cstdint>

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
const char* malloc_conf =
    // Memory is made on one thread and freed on another, and either can reuse
    // it.
    "narenas:1,oversize_threshold:0,"
    // What a burst took goes back to the system, also if nothing follows it.
    "background_thread:true,dirty_decay_ms:2000,"
    // Huge pages would multiply what an idle daemon holds.
    "thp:never";

namespace {

// jemalloc would give back each free run of 8 MiB at once, and large bodies
// would be paged in anew. In 5.3.0 the option for this misses the first arena.
[[gnu::constructor]] void KeepLargeBlocks() {
  size_t threshold = SIZE_MAX;
  mallctl("arena.0.oversize_threshold", nullptr, nullptr, &threshold,
          sizeof threshold);
}

}  // namespace
