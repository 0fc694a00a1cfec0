add_library(bench_load STATIC peers/native/load.cc)
target_include_directories(bench_load PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_load PUBLIC absl::flags_parse absl::strings)

add_executable(bench_amqp peers/native/amqp_link.cc peers/native/amqp_main.cc
                          peers/native/ceiling_link.cc)
target_link_libraries(bench_amqp PRIVATE bench_load absl::random_random
                                         PkgConfig::rabbitmq)

add_executable(bench_grpc peers/native/grpc_client.cc
                          peers/native/grpc_servers.cc)
target_link_libraries(bench_grpc PRIVATE bench_load sidehare_grpc)

add_executable(bench_cpp peers/native/cpp_client.cc)
target_link_libraries(bench_cpp PRIVATE bench_load sidehare::client)
