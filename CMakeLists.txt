cmake_minimum_required(VERSION 3.25)
project(sidehare VERSION 0.1.0 LANGUAGES C CXX)

option(SIDEHARE_BUILD_TESTS "Build the tests and the benchmark" ON)
option(SIDEHARE_FUZZ "Link the fuzz targets with libFuzzer" OFF)

include(cmake/compiler.cmake)
include(cmake/lean.cmake)
include(cmake/library.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET protobuf)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++)
pkg_check_modules(rabbitmq REQUIRED IMPORTED_TARGET librabbitmq)

add_subdirectory(proto)
add_subdirectory(client-stubs/cpp)
add_subdirectory(daemon)
include(cmake/install.cmake)

if(SIDEHARE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
