# The simulator stands for the kernel and the hardware, so sanitizers have no business in it.
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
  get_directory_property(options ${property})
  list(FILTER options EXCLUDE REGEX sanitize)
  set_directory_properties(PROPERTIES ${property} "${options}")
endforeach()

# <linux/kfd_ioctl.h> includes <drm/drm.h>, which Debian 12 does not ship under that name.
file(CREATE_LINK ${GPUPROF_LIBDRM_INCLUDE} ${CMAKE_CURRENT_BINARY_DIR}/drm SYMBOLIC)

add_library(kfdsim MODULE aql.c blits.c compiler.c counters.c device.c events.c interpose.c
            kernels.c kfd.c memory.c pcs.c pm4.c sdma.c topology.c)
set_source_files_properties(compiler.c PROPERTIES COMPILE_OPTIONS -O2) # its dlsym needs tail calls
target_include_directories(kfdsim SYSTEM PRIVATE
  ${rocm_prefix}-6.3/include ${GPUPROF_LIBDRM_INCLUDE} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(kfdsim PRIVATE dl -pthread)
set_target_properties(kfdsim PROPERTIES
  C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)

# In a folder of its own, so that ROCr finds it only where a test wants that.
add_library(hsa-amd-aqlprofile64 MODULE aqlprofile.c)
target_include_directories(hsa-amd-aqlprofile64 SYSTEM PRIVATE ${rocm_prefix}-6.3/include)
target_link_libraries(hsa-amd-aqlprofile64 PRIVATE ${GPUPROF_HSA_LIBRARY})
target_link_options(hsa-amd-aqlprofile64 PRIVATE LINKER:--no-as-needed) # AMD's needs ROCr too
set_target_properties(hsa-amd-aqlprofile64 PROPERTIES
  C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib/aqlprofile)
add_dependencies(kfdsim hsa-amd-aqlprofile64)
