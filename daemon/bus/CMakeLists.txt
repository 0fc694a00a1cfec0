sidehare_library(bus
  SOURCES admin.cc bus.cc consume.cc consumer.cc copy_store.cc dispatcher.cc
          parked_scan.cc publish.cc publish_batch.cc queue_walk.cc
          relay.cc request_sequence.cc requester.cc settler.cc stamp.cc
          status.cc sync_transport.cc values.cc work_pool.cc
  PUBLIC sidehare_middleware sidehare_transport absl::btree
  PRIVATE sidehare_amqp sidehare_memory)
