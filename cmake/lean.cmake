# What makes the daemon itself smaller and cheaper. Sanitizers and other
# builds of gRPC have no use for it.
option(SIDEHARE_LEAN "In a Release build, link Debian's gRPC statically, and jemalloc" ON)

# Unused code is then left out, which saves a fifth of the resident memory.
# scripts/packages/embedded.txt lists their packages.
function(sidehare_link_grpc_statically target)
  foreach(name grpc++_reflection grpc++ grpc gpr upb address_sorting re2
               protobuf yaml-cpp)
    find_library(${name}_ARCHIVE lib${name}.a REQUIRED)
    list(APPEND archives ${${name}_ARCHIVE})
  endforeach()
  cmake_path(GET grpc_ARCHIVE PARENT_PATH folder)
  file(GLOB abseil ${folder}/libabsl_*.a)
  get_property(ours GLOBAL PROPERTY SIDEHARE_LAYERS)
  list(APPEND ours sidehare_client sidehare_grpc sidehare_proto)
  list(TRANSFORM ours REPLACE ".+" "$<TARGET_FILE:\\0>")
  # These come first, so --as-needed drops the shared libraries that follow.
  target_link_libraries(${target} PRIVATE
    -Wl,--start-group ${ours} ${archives} ${abseil} -Wl,--end-group)
  target_link_options(${target} PRIVATE LINKER:--gc-sections)
endfunction()

# Before any other library is linked to TARGET.
function(sidehare_make_lean target)
  if(NOT SIDEHARE_LEAN OR NOT CMAKE_BUILD_TYPE STREQUAL "Release")
    return()
  endif()
  sidehare_link_grpc_statically(${target})
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/daemon/cli/allocator.cc)
  target_link_libraries(${target} PRIVATE PkgConfig::jemalloc)
endfunction()
