halo_test(policy SOURCES policy_test.cpp LIBRARIES halo_policy)
