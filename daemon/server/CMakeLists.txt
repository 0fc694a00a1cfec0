find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)
find_library(HTTP_PARSER http_parser REQUIRED)
find_package(OpenSSL REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

sidehare_library(server
  SOURCES admin_service.cc bearer_token.cc credentials.cc drain.cc
          grpc_server.cc health_service.cc http_server.cc library_logs.cc
          messaging_service.cc metrics.cc monitoring.cc pattern_service.cc
          reloader.cc restart_settings.cc rpc_host.cc run.cc systemd.cc
          unix_socket.cc
  PUBLIC sidehare_base
  PRIVATE sidehare_bus sidehare_grpc sidehare_patterns ${GRPC_REFLECTION}
          ${HTTP_PARSER} OpenSSL::SSL PkgConfig::prometheus)

# gRPC 1.65 has replaced its log callback with Abseil's sinks.
if(grpc_VERSION VERSION_GREATER_EQUAL 1.65)
  set_source_files_properties(library_logs.cc PROPERTIES
                              COMPILE_DEFINITIONS SIDEHARE_ABSEIL_LOG)
  target_link_libraries(sidehare_server PRIVATE
    absl::log_globals absl::log_initialize absl::log_sink_registry)
endif()
