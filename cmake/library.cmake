# sidehare_library(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...]) defines the
# layer sidehare_NAME. Headers are included by their path from the root.
function(sidehare_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(sidehare_${name} STATIC ${ARG_SOURCES})
  set_property(GLOBAL APPEND PROPERTY SIDEHARE_LAYERS sidehare_${name})
  target_include_directories(sidehare_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(sidehare_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()
