gpuprof_test_program(bench-ranges ranges.c)
target_include_directories(bench-ranges PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench-ranges PRIVATE roctx64)

find_library(GPUPROF_LTTNG lttng-ust)
if(GPUPROF_LTTNG)
  add_library(bench-lttng SHARED lttng.c)
  target_include_directories(bench-lttng PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(bench-lttng PRIVATE ${GPUPROF_LTTNG} roctx64 dl)
  set_target_properties(bench-lttng PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)
endif()

gpuprof_test_program(bench-repeat repeat.c synthetic.c)
target_link_libraries(bench-repeat PRIVATE tool)
