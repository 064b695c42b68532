halo_test(build SOURCES budget_test.cpp image_builder_test.cpp jobs_test.cpp LIBRARIES halo_build)
