halo_test(model SOURCES model_test.cpp LIBRARIES halo_model)
