halo_test(worker SOURCES kernel_source.cpp loops_test.cpp LIBRARIES halo_base halo_loops)
target_compile_definitions(worker_test PRIVATE HALO_CLANG="${HALO_CLANG}")
