# For test_ways_in.py: other ways of loading the runtimes, other tools, and rocprofiler-register.
add_custom_target(amd-ways-in)
set(hip_6_3 ${rocm_prefix}-6.3/lib/libamdhip64.so.6)

# test_library(NAME SOURCE...): <build>/tests/lib/libNAME.so
function(test_library name)
  add_library(${name} SHARED ${ARGN})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)
  target_link_libraries(${name} PRIVATE dl)
  add_dependencies(amd-ways-in ${name})
endfunction()

gpuprof_test_program(amd-loader loader.c)
target_link_libraries(amd-loader PRIVATE dl)
add_dependencies(amd-ways-in amd-loader hip-workload)

test_library(amd-rival rival.c)
test_library(amd-sdk-tool sdk_tool.c)
test_library(amd-register register.c)
test_library(registering-hsa registering_hsa.c)
target_link_libraries(registering-hsa PRIVATE amd-register)

set(hip_functions ${PROJECT_SOURCE_DIR}/src/backends/hip/functions.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${hip_functions})
file(STRINGS ${hip_functions} slots REGEX "^runtime [0-9]")
list(TRANSFORM slots REPLACE "^runtime ([0-9]+) ([^ ]+).*" "SLOT(\\1, \\2)\n")
string(CONCAT slots ${slots})
file(GENERATE OUTPUT hip_slots.h CONTENT "${slots}")
test_library(registering-hip registering_hip.c)
target_include_directories(registering-hip PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(registering-hip PRIVATE amd-register)

# workload_module(NAME LIBRARY...): the workload as the library hip-workload-NAME.
function(workload_module name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/../hip-workload-workload.o)
  set_source_files_properties(${object} PROPERTIES GENERATED ON)
  test_library(hip-workload-module-${name} ${object})
  set_target_properties(hip-workload-module-${name} PROPERTIES OUTPUT_NAME hip-workload-${name})
  target_link_libraries(hip-workload-module-${name} PRIVATE ${ARGN} stdc++)
  add_dependencies(hip-workload-module-${name} hip-workload-objects)
endfunction()

workload_module(5.2 ${GPUPROF_HIP_LIBRARY})
workload_module(6.3 ${hip_6_3})
workload_module(registering registering-hip ${hip_6_3})

set(openmp ${PROJECT_SOURCE_DIR}/.deps/openmp/lib)
find_program(GPUPROF_OPENMP_CLANG clang-15)
find_path(GPUPROF_DEVICE_LIBS ockl.bc PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/amdgcn/bitcode)
if(EXISTS ${openmp} AND GPUPROF_OPENMP_CLANG AND GPUPROF_DEVICE_LIBS)
  set(output ${PROJECT_BINARY_DIR}/tests/bin/openmp-offload)
  set(triple amdgcn-amd-amdhsa)
  add_custom_command(OUTPUT ${output} DEPENDS openmp.c VERBATIM
    COMMAND ${GPUPROF_OPENMP_CLANG} -O2 -Wall -Wextra -fopenmp -fopenmp-targets=${triple}
            -Xopenmp-target=${triple} -march=gfx90a --rocm-device-lib-path=${GPUPROF_DEVICE_LIBS}
            --libomptarget-amdgpu-bc-path=${openmp} -L${openmp} -Wl,-rpath,${openmp}
            ${CMAKE_CURRENT_SOURCE_DIR}/openmp.c -o ${output})
  add_custom_target(openmp-offload ALL DEPENDS ${output})
  add_dependencies(amd-ways-in openmp-offload)
endif()
