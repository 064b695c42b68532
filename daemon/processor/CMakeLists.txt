# halod reads the files of all processors, but runs on one.
add_library(halo_processor STATIC
  format.cpp aarch64/format.cpp x86_64/format.cpp ${HALO_PROCESSOR}/host.cpp ${HALO_PROCESSOR}/tracing.cpp)
target_link_libraries(halo_processor PUBLIC halo_base PRIVATE halo_bpf)
