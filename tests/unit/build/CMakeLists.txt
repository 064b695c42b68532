halo_test(build SOURCES account_test.cpp budget_test.cpp image_builder_test.cpp jobs_test.cpp order_test.cpp LIBRARIES halo_build)
