find_package(nlohmann_json CONFIG REQUIRED)
pkg_check_modules(uriparser REQUIRED IMPORTED_TARGET liburiparser)
pkg_check_modules(yaml_cpp REQUIRED IMPORTED_TARGET yaml-cpp)

sidehare_library(config
  SOURCES config.cc dsn.cc field.cc field_values.cc findings.cc json_schema.cc
          listen_address.cc load.cc read_arguments.cc read_reactive_commons.cc
          read_server.cc read_topology.cc read_transport.cc variables.cc
          yaml_tree.cc
  PUBLIC sidehare_model
  PRIVATE absl::cleanup absl::function_ref nlohmann_json::nlohmann_json
          PkgConfig::uriparser PkgConfig::yaml_cpp)
