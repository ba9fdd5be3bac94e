amd_hip_program(bench-hip-cost cost.hip)

# It finds HSA's functions in whichever runtime the program has.
add_library(bench-amd-floor MODULE floor_calls.c floor_queue.c)
target_include_directories(bench-amd-floor PRIVATE
  ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests/amd/register)
target_link_libraries(bench-amd-floor PRIVATE dl pthread)
set_target_properties(bench-amd-floor PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)
