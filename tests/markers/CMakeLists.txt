enable_language(CXX)

function(roctx_user name source library)
  gpuprof_test_program(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library} dl)
  target_link_options(${name} PRIVATE ${ARGN})
endfunction()

roctx_user(roctx-c roctx_user.c roctx64)
roctx_user(roctx-cxx roctx_user.cpp roctx64)
roctx_user(roctx-tracer roctx_tracer.c roctx64)
target_compile_options(roctx-c PRIVATE -Wpedantic -Wstrict-prototypes)
target_compile_options(roctx-cxx PRIVATE -Wpedantic)

# AMD's libraries as ROCm, its SDK and PyTorch's wheels name them.
function(roctx_stand_in name file)
  add_library(${name} SHARED roctx_stand_in.c)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src/compat/roctx/include)
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib/${name})
  target_link_options(${name} PRIVATE ${ARGN})
endfunction()

set(versioned LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/compat/roctx/roctx.map)
roctx_stand_in(rocm-roctx libroctx64.so.4 ${versioned})
roctx_stand_in(wheel-roctx libroctx64.so ${versioned})
roctx_stand_in(sdk-roctx librocprofiler-sdk-roctx.so.1)
roctx_user(roctx-amd-rpath roctx_user.c rocm-roctx LINKER:--disable-new-dtags)
roctx_user(roctx-amd-runpath roctx_user.c rocm-roctx LINKER:--enable-new-dtags)
roctx_user(roctx-amd-wheel roctx_user.c wheel-roctx)
roctx_user(roctx-amd-sdk roctx_user.c sdk-roctx)

find_path(GPUPROF_NVTX_INCLUDE nvtx3/nvToolsExt.h HINTS ${GPUPROF_CUDA_INCLUDE}
  PATHS /usr/local/cuda/include DOC "The folder with nvtx3/, for the tests")
if(GPUPROF_NVTX_INCLUDE)
  add_library(nvtx-library SHARED nvtx_library.c nvtx_abi.c)
  target_include_directories(nvtx-library SYSTEM PUBLIC ${GPUPROF_NVTX_INCLUDE})
  target_include_directories(nvtx-library PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(nvtx-library PUBLIC dl)
  gpuprof_test_program(nvtx-user nvtx_user.c)
  target_link_libraries(nvtx-user PRIVATE nvtx-library roctx64)
endif()
