find_package(OpenSSL REQUIRED)
pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libelf libdw)

add_library(halo_profile STATIC
  absences.cpp address_space.cpp bpf_support.cpp context_tree.cpp elf_file.cpp event_counters.cpp file_content.cpp
  frame_table.cpp sampler.cpp seccomp.cpp seccomp_filter.cpp section_choice.cpp unwinder.cpp witness.cpp)
target_link_libraries(halo_profile PUBLIC halo_base PRIVATE halo_bpf OpenSSL::Crypto PkgConfig::elfutils)
