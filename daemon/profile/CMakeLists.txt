find_package(Boost 1.81 REQUIRED CONFIG)

add_library(halo_profile STATIC
  block_size.cpp bursts.cpp call_timing.cpp counting.cpp event_counters.cpp pooled_profile.cpp
  profiler.cpp readings.cpp)
target_link_libraries(halo_profile PUBLIC halo_attach PRIVATE Boost::headers)
