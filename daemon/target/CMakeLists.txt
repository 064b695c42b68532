find_package(Boost 1.81 REQUIRED CONFIG)

add_library(halo_target STATIC
  address_space.cpp arena.cpp earlier_arenas.cpp frame_index.cpp gates.cpp layout.cpp memory.cpp memory_walk.cpp
  perf_symbols.cpp pinned_write.cpp probes.cpp ring.cpp shared_region.cpp spare_entries.cpp symbol_file.cpp wake.cpp)
target_link_libraries(halo_target PUBLIC halo_elf halo_model PRIVATE Boost::headers)
