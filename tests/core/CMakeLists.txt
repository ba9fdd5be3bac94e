gpuprof_test_program(hardships hardships.c)
target_link_libraries(hardships PRIVATE roctx64)
