# Configured in every build, so that the linter sees it.
add_library(tsan_grpc_order OBJECT EXCLUDE_FROM_ALL grpc_order.cc)
target_link_libraries(tsan_grpc_order PRIVATE PkgConfig::grpc)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  target_link_libraries(sidehare PRIVATE tsan_grpc_order)
endif()
