add_library(wall-clock MODULE wall-clock.c)
set_target_properties(wall-clock PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)

gpuprof_test_program(barrier-times barrier-times.c)
target_link_libraries(barrier-times PRIVATE roctx64)
set_target_properties(barrier-times PROPERTIES ENABLE_EXPORTS ON)

set(MPI_SKIP_GUESSING ON)
find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  gpuprof_test_program(lockstep lockstep.c)
  target_link_libraries(lockstep PRIVATE roctx64 MPI::MPI_C)
endif()
