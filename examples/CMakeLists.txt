find_package(OpenCL QUIET)
if(NOT OpenCL_FOUND)
  message(STATUS "Example opencl-demo: NOT built: install ocl-icd-opencl-dev")
  return()
endif()

add_executable(opencl-demo opencl-demo.c)
target_link_libraries(opencl-demo PRIVATE OpenCL::OpenCL roctx64)
set_target_properties(opencl-demo PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
