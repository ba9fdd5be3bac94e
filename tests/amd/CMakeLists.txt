# The simulated driver, and programs for each of AMD's runtimes; see README.md.
set(rocm_prefix ${PROJECT_SOURCE_DIR}/.deps/rocm CACHE INTERNAL "") # bench/amd needs it too
find_program(GPUPROF_HIPCC hipcc)
find_library(GPUPROF_HIP_LIBRARY libamdhip64.so.5)
find_library(GPUPROF_HSA_LIBRARY libhsa-runtime64.so.1)
find_path(GPUPROF_LIBDRM_INCLUDE amdgpu_drm.h PATH_SUFFIXES libdrm)
if(NOT (GPUPROF_HIPCC AND GPUPROF_HIP_LIBRARY AND GPUPROF_HSA_LIBRARY AND GPUPROF_LIBDRM_INCLUDE
        AND EXISTS ${rocm_prefix}-6.0 AND EXISTS ${rocm_prefix}-6.1 AND EXISTS ${rocm_prefix}-6.3))
  message(STATUS "AMD tests: NOT built: put micromamba on PATH and run `make test-deps`")
  return()
endif()

add_subdirectory(sim)

# amd_link(NAME HIP|HSA OBJECT...): the programs NAME-5.2 to NAME-6.3, which find their runtime
# without help from the environment. The target NAME builds them all, and the simulator.
function(amd_link name api)
  add_custom_target(${name})
  set(library_HIP libamdhip64.so.6)
  set(library_HSA libhsa-runtime64.so.1)
  foreach(rocm 5.2 6.0 6.1 6.3)
    gpuprof_test_program(${name}-${rocm} ${ARGN})
    set_target_properties(${name}-${rocm} PROPERTIES LINKER_LANGUAGE C)
    if(rocm STREQUAL 5.2)
      set(runtime ${GPUPROF_${api}_LIBRARY})
    else()
      set(runtime ${rocm_prefix}-${rocm}/lib/${library_${api}})
    endif()
    target_link_libraries(${name}-${rocm} PRIVATE ${runtime} stdc++ m dl)
    # An old-style run path also serves the libraries that the runtime and the preloads need.
    target_link_options(${name}-${rocm} PRIVATE LINKER:--disable-new-dtags,--allow-shlib-undefined)
    add_dependencies(${name} ${name}-${rocm} kfdsim)
  endforeach()
endfunction()

# amd_hipcc(OUTPUT SOURCE OPTION...)
function(amd_hipcc output source)
  if(GPUPROF_SHARE_WITH) # hipcc gets no sanitizer's options, so another build's are the same
    file(RELATIVE_PATH name ${PROJECT_BINARY_DIR} ${output})
    add_custom_command(OUTPUT ${output} DEPENDS ${GPUPROF_SHARE_WITH}/${name} VERBATIM
      COMMAND ${CMAKE_COMMAND} -E copy ${GPUPROF_SHARE_WITH}/${name} ${output})
    return()
  endif()
  file(GLOB headers *.h user/*.h)
  add_custom_command(OUTPUT ${output} DEPENDS ${source} ${headers} VERBATIM
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND ${GPUPROF_HIPCC} --offload-arch=gfx90a -std=c++17 -O2 -Wall -Wextra
            $<IF:$<BOOL:${GPUPROF_WERROR}>,-Werror,-Wno-error> ${ARGN} ${source} -o ${output})
endfunction()

# amd_hip_program(NAME SOURCE.hip...). conda-forge has no HIP compiler, so each file is compiled
# once, by the distribution's, with any ${hip_options}.
function(amd_hip_program name)
  foreach(source ${ARGN})
    get_filename_component(stem ${source} NAME_WE)
    list(APPEND objects ${CMAKE_CURRENT_BINARY_DIR}/${name}-${stem}.o)
    amd_hipcc(${CMAKE_CURRENT_BINARY_DIR}/${name}-${stem}.o ${source} -fPIC -c
              ${hip_options})
  endforeach()
  add_custom_target(${name}-objects DEPENDS ${objects})
  amd_link(${name} HIP ${objects})
  foreach(rocm 5.2 6.0 6.1 6.3)
    add_dependencies(${name}-${rocm} ${name}-objects)
  endforeach()
endfunction()

# amd_hsa_program(NAME SOURCE.c...), compiled with the distribution's headers.
function(amd_hsa_program name)
  add_library(${name}-objects OBJECT ${ARGN})
  amd_link(${name} HSA $<TARGET_OBJECTS:${name}-objects>)
endfunction()

# amd_code_object(NAME SOURCE.hip OPTION...): the ELF file <build>/tests/lib/NAME.hsaco.
function(amd_code_object name source)
  set(output ${PROJECT_BINARY_DIR}/tests/lib/${name}.hsaco)
  amd_hipcc(${output} ${source} --cuda-device-only --no-gpu-bundle-output -c ${ARGN})
  add_custom_target(${name} ALL DEPENDS ${output})
endfunction()

amd_hip_program(hip-workload workload.hip)
amd_hip_program(hip-user user/hip_main.hip user/hip_work.hip user/hip_endings.hip user/kernels.hip)
amd_hsa_program(hsa-user user/hsa_main.c user/hsa_work.c user/hsa_calls.c)
amd_code_object(user-kernels user/kernels.hip)
amd_code_object(twin-a user/twin.hip -DNAME=twin_a)
amd_code_object(twin-b user/twin.hip -DNAME=twin_b)
add_dependencies(hip-user user-kernels)
add_dependencies(hsa-user user-kernels twin-a twin-b)
amd_hip_program(hip-calls hip_calls.hip)
amd_code_object(hip-module hip_module.hip)
add_dependencies(hip-calls hip-module)
set(hip_options -g)
amd_hip_program(hip-sampled sampled.hip)
unset(hip_options)
add_subdirectory(newer)
add_subdirectory(register)
