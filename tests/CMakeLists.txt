add_subdirectory(unit)
add_subdirectory(bench)
add_subdirectory(faults)
add_subdirectory(conformance/drivers/cpp)
