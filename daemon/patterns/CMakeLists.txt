find_package(simdjson CONFIG REQUIRED)

sidehare_library(patterns
  SOURCES context.cc discard.cc envelope.cc envelope_reader.cc
          envelope_writer.cc failure_policy.cc headers.cc json.cc
          listener_table.cc pattern_dispatcher.cc patterns.cc reply.cc
          topology.cc
  PUBLIC sidehare_bus absl::inlined_vector
  PRIVATE simdjson::simdjson)
