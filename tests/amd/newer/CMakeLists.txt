# For test_newer_rocm.py: stand-ins that make ROCm 6.3 behave like later releases.
add_library(newer-rocr SHARED newer_rocr.c)
add_library(newer-hip SHARED newer_hip.c)
target_link_libraries(newer-rocr PRIVATE dl)
target_link_libraries(newer-hip PRIVATE newer-rocr)
set_target_properties(newer-rocr newer-hip PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)
amd_code_object(newer-fill fill.hip)

gpuprof_test_program(newer-user newer_user.c $<TARGET_OBJECTS:hsa-user-objects>)
target_link_libraries(newer-user PRIVATE
  newer-rocr ${rocm_prefix}-6.3/lib/libhsa-runtime64.so.1 dl)
target_link_options(newer-user PRIVATE
  LINKER:--wrap=main,--disable-new-dtags,--allow-shlib-undefined)
add_dependencies(newer-user newer-hip registering-hip newer-fill user-kernels kfdsim)
