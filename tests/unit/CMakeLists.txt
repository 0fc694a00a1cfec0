find_package(GTest CONFIG REQUIRED)

# All that ctest runs.
add_custom_target(unit_tests)

# One test program for each folder, named after the layer that it tests.
file(GLOB layers CONFIGURE_DEPENDS LIST_DIRECTORIES true
     RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM layers CMakeLists.txt)
foreach(layer ${layers})
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cc)
  add_executable(${layer}_test ${sources})
  target_link_libraries(${layer}_test PRIVATE sidehare_${layer} GTest::gmock_main)
  target_compile_options(${layer}_test PRIVATE -O0 -U_FORTIFY_SOURCE)
  add_dependencies(unit_tests ${layer}_test)
  add_test(NAME ${layer} COMMAND ${layer}_test
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
