add_subdirectory(markers)
add_subdirectory(opencl)
add_subdirectory(cuda)
add_subdirectory(hsa)
