target_sources(agent PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/refusal.c)

file(GLOB toolkits /usr/local/cuda-*)
find_path(GPUPROF_CUDA_INCLUDE cupti.h
  HINTS ENV CUDA_HOME ENV CUDA_PATH ENV CONDA_PREFIX
  PATHS /usr/local/cuda /opt/cuda ${toolkits}
  PATH_SUFFIXES include extras/CUPTI/include targets/x86_64-linux/include
                targets/sbsa-linux/include
  DOC "The folder with cupti.h and cuda.h, of CUDA 12 or 13")
if(NOT EXISTS ${GPUPROF_CUDA_INCLUDE}/cupti.h)
  gpuprof_backend_missing(cuda "cupti.h was not found. Install the CUDA toolkit, or \
conda-forge's cuda-cupti-dev, cuda-cudart-dev and cuda-crt, and pass -DGPUPROF_CUDA_INCLUDE=FOLDER.")
  return()
endif()

add_library(cuda-headers INTERFACE)
target_include_directories(cuda-headers SYSTEM INTERFACE ${GPUPROF_CUDA_INCLUDE})
if(GPUPROF_CUDA_INCLUDE MATCHES "(.*)/extras/CUPTI/include") # cuda.h is not beside it there
  target_include_directories(cuda-headers SYSTEM INTERFACE ${CMAKE_MATCH_1}/include)
endif()

add_custom_command(OUTPUT signatures.c
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/signatures.py ${GPUPROF_CUDA_INCLUDE}
          signatures.c
  DEPENDS signatures.py ${GPUPROF_CUDA_INCLUDE}/generated_cuda_meta.h)
file(GLOB parts CONFIGURE_DEPENDS pc_sampling/*.c subscribers/*.c)
gpuprof_backend(cuda buffers.c callbacks.c calls.c devices.c diagnose.c flush.c functions.c inject.c
                layout.c module.c libraries.c names.c search.c switching.c watch.c ${parts}
                ${CMAKE_CURRENT_BINARY_DIR}/signatures.c)
target_link_libraries(gpuprof-cuda PRIVATE cuda-headers)
gpuprof_optimize_whole(cuda)

if(EXISTS ${GPUPROF_CUDA_INCLUDE}/cupti_range_profiler.h)
  # cupti_profiler_host.h is C, but for including C++'s <string>.
  file(GENERATE OUTPUT include/string CONTENT "")
  target_include_directories(cuda-headers SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(GLOB counters CONFIGURE_DEPENDS counting/*.c)
  target_sources(gpuprof-cuda PRIVATE inquiry.c pm_sampling.c profiler.c ${counters})
else()
  message(STATUS "Back end cuda: no counters, which take the headers of CUDA 12.8 or later")
  target_sources(gpuprof-cuda PRIVATE uncounted.c)
endif()
