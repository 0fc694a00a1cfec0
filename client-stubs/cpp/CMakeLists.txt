# Builds as part of Sidehare, alone, or in another project through FetchContent.
cmake_minimum_required(VERSION 3.25)
if(NOT TARGET sidehare_grpc)
  file(STRINGS ${CMAKE_CURRENT_SOURCE_DIR}/../../CMakeLists.txt version
       REGEX "^project")
  string(REGEX MATCH "[0-9]+[.][0-9.]+" version "${version}")
  project(sidehare_client VERSION ${version} LANGUAGES CXX)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(alone ON)
endif()

include(cmake/dependencies.cmake)
if(alone)
  # Protobuf's C++ code fits only the version that generated it, so the stubs
  # are made with the library, and installed with it.
  add_subdirectory(../../proto proto)
endif()

add_library(sidehare_client STATIC
  src/acks.cc src/client.cc src/connection.cc src/declarations.cc src/json.cc
  src/message.cc src/publisher.cc src/receipt.cc src/receiver.cc
  src/settler.cc src/text.cc)
add_library(sidehare::client ALIAS sidehare_client)
set_target_properties(sidehare_client PROPERTIES EXPORT_NAME client)
target_compile_features(sidehare_client PUBLIC cxx_std_20)
target_include_directories(sidehare_client
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sidehare_client
  PUBLIC sidehare_grpc absl::status absl::statusor nlohmann_json::nlohmann_json
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::random_random
          absl::str_format absl::strings Threads::Threads)

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(sidehare-config-version.cmake
                                 COMPATIBILITY SameMinorVersion)

# Inside a larger build, only `cmake --install --component cpp-client` installs.
set(component COMPONENT cpp-client)
if(NOT alone OR NOT PROJECT_IS_TOP_LEVEL)
  list(APPEND component EXCLUDE_FROM_ALL)
endif()
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sidehare)
install(TARGETS sidehare_client sidehare_grpc sidehare_proto
        EXPORT sidehare-targets ARCHIVE ${component}
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/sidehare TYPE INCLUDE ${component})
install(DIRECTORY ${SIDEHARE_GENERATED_DIR}/sidehare/v1
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sidehare ${component}
        FILES_MATCHING PATTERN "*.h")
install(EXPORT sidehare-targets NAMESPACE sidehare::
        DESTINATION ${package_dir} ${component})
install(FILES cmake/dependencies.cmake cmake/sidehare-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/sidehare-config-version.cmake
        DESTINATION ${package_dir} ${component})
