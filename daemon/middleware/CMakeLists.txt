pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(uriparser REQUIRED IMPORTED_TARGET liburiparser)
find_package(nlohmann_json CONFIG REQUIRED)

sidehare_library(middleware
  SOURCES call_runner.cc chain.cc json_schema.cc json_text.cc logger.cc
          remote.cc schema_assertions.cc tracing.cc validator.cc
  PUBLIC sidehare_config sidehare_grpc
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::re2 PkgConfig::uriparser)
# Without this valijson aborts on a bad schema.
target_compile_definitions(sidehare_middleware PRIVATE VALIJSON_USE_EXCEPTIONS=1)
