gpuprof_test_program(long-job long_job.c)
target_include_directories(long-job PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(long-job PRIVATE agent)
add_dependencies(threads-tests long-job)

add_library(poor-disk MODULE poor_disk.c)
set_target_properties(poor-disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
