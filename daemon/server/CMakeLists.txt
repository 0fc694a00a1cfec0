find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)

sidehare_library(server
  SOURCES admin_service.cc grpc_server.cc health_service.cc
          messaging_service.cc pattern_service.cc
          rpc_host.cc run.cc unix_socket.cc
  PUBLIC sidehare_base
  PRIVATE sidehare_bus sidehare_grpc sidehare_patterns ${GRPC_REFLECTION})
