target_sources(agent PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/preloaded.c)

find_path(GPUPROF_HSA_INCLUDE hsa/hsa_ext_amd.h
  HINTS ENV ROCM_PATH ENV CONDA_PREFIX
  PATHS /opt/rocm
  PATH_SUFFIXES include
  DOC "The folder with hsa/hsa.h, of ROCm 5.2 or later")
if(NOT EXISTS ${GPUPROF_HSA_INCLUDE}/hsa/hsa_ext_amd.h)
  gpuprof_backend_missing("hsa and hip" "hsa/hsa.h was not found. Install ROCm, libhsa-runtime-dev \
or conda-forge's rocr-runtime, and pass -DGPUPROF_HSA_INCLUDE=FOLDER.")
  return()
endif()

add_custom_command(OUTPUT hsa_wrappers.c hsa_wrappers.h
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/wrappers.py hsa
          ${CMAKE_CURRENT_SOURCE_DIR}/functions.txt hsa_wrappers.c hsa_wrappers.h
  DEPENDS wrappers.py functions.txt)
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX /preloaded.c$)
gpuprof_backend(hsa ${sources} ${CMAKE_CURRENT_BINARY_DIR}/hsa_wrappers.c)
target_include_directories(gpuprof-hsa PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(gpuprof-hsa SYSTEM PRIVATE ${GPUPROF_HSA_INCLUDE})
gpuprof_optimize_whole(hsa)
