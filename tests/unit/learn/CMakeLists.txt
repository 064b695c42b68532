halo_test(learn SOURCES surrogate_test.cpp LIBRARIES halo_learn halo_tune)
