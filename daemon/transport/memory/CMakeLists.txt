sidehare_library(memory
  SOURCES broker.cc dead_letter.cc declarations.cc exchanges.cc
          memory_transport.cc queue.cc queue_rules.cc store.cc stream_queue.cc
          subscription.cc work_queue.cc
  PUBLIC sidehare_transport)
