halo_test(plan SOURCES plan_test.cpp LIBRARIES halo_plan)
