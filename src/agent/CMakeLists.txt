file(GLOB sources CONFIGURE_DEPENDS *.c)
gpuprof_process_library(agent SHARED ${GPUPROF_LIB} ${sources})
set_target_properties(agent PROPERTIES OUTPUT_NAME gpuprof)
