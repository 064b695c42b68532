halo_test(admit SOURCES allowance_test.cpp arrivals_test.cpp containers_test.cpp rollout_test.cpp roster_test.cpp
  LIBRARIES halo_admit system_fixture)
