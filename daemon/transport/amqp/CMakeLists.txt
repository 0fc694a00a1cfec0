find_package(OpenSSL REQUIRED)

sidehare_library(amqp
  SOURCES ack_window.cc amqp_subscription.cc amqp_transport.cc broker_error.cc
          call_queue.cc channel.cc confirm_ledger.cc connection.cc connector.cc
          declarer.cc frames.cc kept_topology.cc
          methods.cc publish_lane.cc publisher.cc
          socket.cc stream_position.cc stream_probe.cc topology_calls.cc
  PUBLIC sidehare_transport absl::btree
  PRIVATE OpenSSL::SSL)
