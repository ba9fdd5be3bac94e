find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  gpuprof_test_program(endurance-stepper stepper.c)
  target_link_libraries(endurance-stepper PRIVATE OpenCL::OpenCL roctx64)
endif()

if(TARGET kfdsim)
  amd_hip_program(hip-smoothing smoothing.hip)
endif()
