halo_test(loop SOURCES event_loop_test.cpp LIBRARIES halo_loop)
