# The benchmark links this too.
add_library(test_machine STATIC machine.cpp)
target_compile_options(test_machine PRIVATE -O0)
target_link_libraries(test_machine PUBLIC halo_bus)

halo_test(machine
  SOURCES budget_test.cpp container_test.cpp downtime_test.cpp fault_test.cpp fixture.cpp payback_test.cpp
          policy_test.cpp quarantine_test.cpp renewal_test.cpp rollout_test.cpp
  LIBRARIES halo_target system_fixture test_machine)
