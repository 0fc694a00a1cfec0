# sidehare-planted is the daemon with one fault, to show that the ledger finds
# it: a retried message is acked before its copy is confirmed. The changed copy
# of one source file takes the place of the library's.
set(original ${PROJECT_SOURCE_DIR}/daemon/bus/settler.cc)
set(anchor "  auto refused = std::make_shared<bool>(false);\n")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
file(READ ${original} source)
string(REPLACE "${anchor}" "  Settle(*work, Settlement::kAck);\n${anchor}"
       planted "${source}")
if(planted STREQUAL source)
  message(FATAL_ERROR "Settler::Retry has changed; update `anchor` here")
endif()
file(CONFIGURE OUTPUT planted_settler.cc CONTENT "@planted@" @ONLY)

add_executable(sidehare-planted ${CMAKE_CURRENT_BINARY_DIR}/planted_settler.cc
               $<FILTER:$<TARGET_OBJECTS:sidehare>,EXCLUDE,/allocator\\.cc>)
target_link_libraries(sidehare-planted PRIVATE sidehare_cli sidehare_middleware
                      sidehare_server)
