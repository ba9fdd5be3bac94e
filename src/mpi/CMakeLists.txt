if(GPUPROF_MPI)
  set(MPI_SKIP_GUESSING ON)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT GPUPROF_MPI OR NOT MPI_C_FOUND)
  set(remedy "it needs GPUPROF_MPI=ON, and an MPI's mpicc on PATH (Debian: libopenmpi-dev)")
  if(GPUPROF_MPI AND GPUPROF_REQUIRE_BACKENDS)
    message(FATAL_ERROR "gpuprof-mpi: ${remedy}")
  endif()
  message(STATUS "gpuprof-mpi: NOT built: ${remedy}")
  return()
endif()

add_executable(gpuprof-mpi main.c)
target_link_libraries(gpuprof-mpi PRIVATE commands MPI::MPI_C)
set_target_properties(gpuprof-mpi PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
  INSTALL_RPATH_USE_LINK_PATH ON) # a cluster's MPI is seldom where the loader looks
install(TARGETS gpuprof-mpi RUNTIME DESTINATION bin)
message(STATUS "gpuprof-mpi: will be built")
