find_package(Boost 1.81 REQUIRED)

add_library(halo_target STATIC arena.cpp gates.cpp memory.cpp perf_symbols.cpp ring.cpp shared_region.cpp
  symbol_file.cpp wake.cpp)
target_link_libraries(halo_target PUBLIC halo_format halo_model PRIVATE Boost::headers)
