halo_test(base SOURCES base_test.cpp LIBRARIES halo_base)
