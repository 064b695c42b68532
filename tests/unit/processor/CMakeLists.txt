halo_test(processor SOURCES format_test.cpp LIBRARIES halo_processor)
