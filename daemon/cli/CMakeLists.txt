find_package(CLI11 CONFIG REQUIRED)

add_executable(sidehare main.cc)
target_link_libraries(sidehare PRIVATE sidehare_base sidehare_config
                      sidehare_middleware sidehare_server CLI11::CLI11)
