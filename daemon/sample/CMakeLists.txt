add_library(halo_sample STATIC bpf_support.cpp frequency.cpp last_registers.cpp sampler.cpp unwinder.cpp)
target_link_libraries(halo_sample PUBLIC halo_target PRIVATE halo_bpf)
