find_package(Boost 1.81 REQUIRED)

add_library(halo_profile STATIC
  block_size.cpp call_timing.cpp counting.cpp event_counters.cpp profiler.cpp readings.cpp)
target_link_libraries(halo_profile PUBLIC halo_attach PRIVATE Boost::headers)
