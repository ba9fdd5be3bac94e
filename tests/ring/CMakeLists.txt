gpuprof_test_program(long-job long_job.c)
target_include_directories(long-job PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(long-job PRIVATE agent)
