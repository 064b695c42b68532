halo_test(deploy SOURCES deploy_test.cpp LIBRARIES halo_deploy)
