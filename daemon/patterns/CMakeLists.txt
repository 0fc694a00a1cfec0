find_package(simdjson CONFIG REQUIRED)

sidehare_library(patterns
  SOURCES discard.cc envelope.cc envelope_reader.cc envelope_writer.cc
          headers.cc json.cc reply.cc topology.cc
  PUBLIC sidehare_model absl::inlined_vector
  PRIVATE simdjson::simdjson)
