halo_test(target SOURCES arena_test.cpp memory_test.cpp perf_symbols_test.cpp ring_test.cpp team_test.cpp LIBRARIES halo_target)
