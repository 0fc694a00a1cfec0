sidehare_library(model
  SOURCES arguments.cc backoff.cc helper_queues.cc topic.cc topology.cc
  PUBLIC sidehare_base sidehare_proto
  PRIVATE absl::inlined_vector)
