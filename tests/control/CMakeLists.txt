gpuprof_test_program(steered steered.c)
target_include_directories(steered PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(steered PRIVATE agent)

gpuprof_test_program(heartbeats heartbeats.c)
target_link_libraries(heartbeats PRIVATE tool)
