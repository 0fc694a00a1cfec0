find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

# What needs neither a daemon nor the command line.
sidehare_library(cli
  SOURCES definitions.cc graph.cc io.cc needs.cc output.cc render.cc
          status_view.cc
  PUBLIC sidehare_config sidehare::client nlohmann_json::nlohmann_json
  PRIVATE sidehare_patterns absl::cleanup)

add_executable(sidehare
  admin_commands.cc command_line.cc connect.cc file_commands.cc main.cc
  receive_commands.cc send_commands.cc)
sidehare_make_lean(sidehare)
target_link_libraries(sidehare PRIVATE sidehare_cli sidehare_middleware
                      sidehare_server CLI11::CLI11)
