// jemalloc's settings. With glibc's allocator a publish costs a fifth more CPU.

#include <jemalloc/jemalloc.h>

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
const char* malloc_conf =
    // Memory is made on one thread and freed on another, and either can reuse
    // it.
    "narenas:1,"
    // Or each body of 8 MiB would be paged in anew.
    "oversize_threshold:0,"
    // What a burst took goes back to the system, also if nothing follows it.
    "background_thread:true,dirty_decay_ms:2000,"
    // Huge pages would multiply what an idle daemon holds.
    "thp:never";
