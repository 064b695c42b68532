halo_test(profile SOURCES block_size_test.cpp event_counters_test.cpp profiler_test.cpp LIBRARIES halo_profile)
