halo_test(store SOURCES rulings_test.cpp store_test.cpp LIBRARIES halo_store)
