add_executable(conformance_driver driver.cc translate.cc)
target_include_directories(conformance_driver PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(conformance_driver PRIVATE sidehare::client absl::strings)
