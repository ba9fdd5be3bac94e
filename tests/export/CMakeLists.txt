gpuprof_test_program(scene scene.c)
target_include_directories(scene PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(scene PRIVATE agent)
