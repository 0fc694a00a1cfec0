find_package(spdlog CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)

sidehare_library(base
  SOURCES event_loop.cc ids.cc limited_log.cc log.cc text.cc time.cc
  PUBLIC absl::any_invocable absl::flat_hash_map absl::flat_hash_set
         absl::status absl::statusor absl::strings absl::str_format absl::time
         Threads::Threads
  PRIVATE absl::random_random nlohmann_json::nlohmann_json
          simdjson::simdjson spdlog::spdlog)

file(CONFIGURE OUTPUT ${SIDEHARE_GENERATED_DIR}/sidehare/version.h
     CONTENT "#define SIDEHARE_VERSION \"${PROJECT_VERSION}\"\n")
