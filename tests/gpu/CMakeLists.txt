# The target gpu-programs: what tests/gpu and bench/gpu run. It needs nvcc, but no GPU.
set(GPUPROF_WORKLOADS "" CACHE PATH "The folder with launch_storm.cu and train_step.py")
set(GPUPROF_NVCC_ARCH all-major CACHE STRING "A value for nvcc's -arch")
find_program(GPUPROF_NVCC nvcc HINTS ${GPUPROF_CUDA_INCLUDE}/../bin)
set(folder ${PROJECT_BINARY_DIR}/tests/bin)

# cuda_program(NAME SOURCE OPTION...)
function(cuda_program name source)
  add_custom_command(OUTPUT ${folder}/${name} DEPENDS ${source}
    COMMAND ${GPUPROF_NVCC} -O2 -arch=${GPUPROF_NVCC_ARCH} ${source} -o ${folder}/${name} ${ARGN})
endfunction()

cuda_program(scenes ${CMAKE_CURRENT_SOURCE_DIR}/scenes.cu -I${GPUPROF_CUDA_INCLUDE} -lcuda)
cuda_program(cuda-paced ${CMAKE_CURRENT_SOURCE_DIR}/paced.cu
  -L$<TARGET_FILE_DIR:switches> -lswitches -L$<TARGET_FILE_DIR:roctx64> -lroctx64)
cuda_program(cuda-sampled ${CMAKE_CURRENT_SOURCE_DIR}/sampled.cu)
cuda_program(cuda-counted ${CMAKE_CURRENT_SOURCE_DIR}/counted.cu -lcuda -lcublas)
cuda_program(cuda-hot ${CMAKE_CURRENT_SOURCE_DIR}/hot.cu -lineinfo -lcuda)
cuda_program(cuda-faults ${PROJECT_SOURCE_DIR}/tests/findings/faults.cu)
cuda_program(cuda-rounds ${CMAKE_CURRENT_SOURCE_DIR}/rounds.cu)
set(programs ${folder}/cuda-counted ${folder}/cuda-sampled ${folder}/scenes ${folder}/cuda-paced
             ${folder}/cuda-hot ${folder}/cuda-faults ${folder}/cuda-rounds)
if(GPUPROF_WORKLOADS)
  cuda_program(launch_storm ${GPUPROF_WORKLOADS}/launch_storm.cu)
  configure_file(${GPUPROF_WORKLOADS}/train_step.py ${folder}/train_step.py COPYONLY)
  list(APPEND programs ${folder}/launch_storm)
endif()
add_custom_target(gpu-programs DEPENDS ${programs})
add_dependencies(gpu-programs switches)

# cupti_client(NAME SOURCE): a library for CUDA_INJECTION64_PATH that finds CUPTI as gpuprof does.
function(cupti_client name source)
  set(backend ${PROJECT_SOURCE_DIR}/src/backends/cuda)
  add_library(${name} MODULE ${source} ${backend}/layout.c ${backend}/libraries.c
              ${backend}/search.c)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE cuda-headers dl)
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden
                        LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

cupti_client(cupti-capture capture.c)
cupti_client(cupti-floor ${PROJECT_SOURCE_DIR}/bench/gpu/floor.c)
add_dependencies(gpu-programs gpuprof roctx64 gpuprof-markers gpuprof-cuda gpuprof-host
                 cupti-capture cupti-floor)
if(TARGET gpuprof-opencl)
  add_dependencies(gpu-programs gpuprof-opencl)
endif()

# The clients of test_libraries.py, which tests/cuda runs too.
foreach(major 0 1)
  add_library(watcher-${major} MODULE watcher.c)
  target_link_libraries(watcher-${major} PRIVATE sdk-${major})
  set_target_properties(watcher-${major} PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)
endforeach()
add_dependencies(gpu-programs watcher-0 watcher-1 cuda-asker roctracer-tool sdk-counting
                 sdk-counting-0 sdk-sampling sdk-sampling-0)
