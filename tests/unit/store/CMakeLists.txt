halo_test(store SOURCES store_test.cpp LIBRARIES halo_store)
