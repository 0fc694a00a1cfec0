# With SIDEHARE_FUZZ each target is a libFuzzer program. Otherwise it is a test
# that runs its seeds.
if(SIDEHARE_FUZZ)
  add_library(fuzz_main INTERFACE)
  target_link_options(fuzz_main INTERFACE -fsanitize=fuzzer)
else()
  add_compile_options(-O0 -U_FORTIFY_SOURCE)
  add_library(fuzz_main STATIC replay.cc)
endif()

# fuzz_target(NAME LAYER [SOURCE...]). A parser of a higher layer is named by
# its sources under daemon/, so that a fuzzer's build leaves out gRPC and Asio.
function(fuzz_target name layer)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/daemon/)
  add_executable(fuzz_${name} ${name}.cc ${ARGN})
  target_link_libraries(fuzz_${name} PRIVATE sidehare_${layer} fuzz_main)
  if(NOT SIDEHARE_FUZZ)
    add_dependencies(unit_tests fuzz_${name})
    add_test(NAME fuzz_${name}
             COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
endfunction()

find_package(simdjson CONFIG REQUIRED)

fuzz_target(config config)
fuzz_target(dsn config)
fuzz_target(envelope model patterns/envelope.cc patterns/envelope_reader.cc
            patterns/envelope_writer.cc patterns/headers.cc patterns/json.cc)
target_link_libraries(fuzz_envelope PRIVATE simdjson::simdjson)
fuzz_target(frames wire transport/amqp/frames.cc)
fuzz_target(properties wire bus/stamp.cc)
