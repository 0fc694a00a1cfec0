find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)
find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto
          PATH_SUFFIXES share/grpc-proto REQUIRED)

set(SIDEHARE_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated CACHE INTERNAL "")
file(MAKE_DIRECTORY ${SIDEHARE_GENERATED_DIR})

# Appends the code for ROOT/STEM.proto to the lists `messages` and `services`.
macro(generate root stem)
  set(out ${SIDEHARE_GENERATED_DIR}/${stem})
  add_custom_command(
    OUTPUT ${out}.pb.cc ${out}.pb.h ${out}.grpc.pb.cc ${out}.grpc.pb.h
    COMMAND ${PROTOC} -I ${root} --cpp_out=${SIDEHARE_GENERATED_DIR}
            --grpc_out=${SIDEHARE_GENERATED_DIR}
            --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${root}/${stem}.proto
    DEPENDS ${root}/${stem}.proto)
  list(APPEND messages ${out}.pb.cc)
  list(APPEND services ${out}.grpc.pb.cc)
endmacro()

foreach(name admin message messaging middleware patterns topology)
  generate(${CMAKE_CURRENT_SOURCE_DIR} sidehare/v1/${name})
endforeach()
generate(${GRPC_PROTO_DIR} grpc/health/v1/health)

add_library(sidehare_proto STATIC ${messages})
target_include_directories(sidehare_proto SYSTEM PUBLIC
                           $<BUILD_INTERFACE:${SIDEHARE_GENERATED_DIR}>)
target_link_libraries(sidehare_proto PUBLIC PkgConfig::protobuf)
target_compile_options(sidehare_proto PRIVATE -w)

add_library(sidehare_grpc STATIC ${services})
target_link_libraries(sidehare_grpc PUBLIC sidehare_proto PkgConfig::grpc)
target_compile_options(sidehare_grpc PRIVATE -w)
