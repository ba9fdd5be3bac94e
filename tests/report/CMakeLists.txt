gpuprof_test_program(short-names short-names.c)
target_link_libraries(short-names PRIVATE tool)

gpuprof_test_program(long-run long-run.c)
target_include_directories(long-run PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(long-run PRIVATE agent)

gpuprof_test_program(peak-memory peak-memory.c)

add_library(faulty-backend MODULE faulty-backend.c)
target_include_directories(faulty-backend PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(faulty-backend PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)

gpuprof_test_program(timetable timetable.c)
target_link_libraries(timetable PRIVATE tool)
