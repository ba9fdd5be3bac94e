file(GLOB sources CONFIGURE_DEPENDS *.c)
gpuprof_process_library(agent SHARED ${GPUPROF_LIB} ${sources})
set_target_properties(agent PROPERTIES OUTPUT_NAME gpuprof)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(agent PRIVATE -mprfchw) # older processors ignore the instruction
endif()
