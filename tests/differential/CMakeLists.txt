add_executable(write-nests write_nests.cpp ${PROJECT_SOURCE_DIR}/tests/unit/worker/kernel_source.cpp)
target_compile_options(write-nests PRIVATE -O0)
target_link_libraries(write-nests PRIVATE fmt::fmt)

add_executable(write-linked write_linked.cpp linked_kernels.cpp)
target_compile_options(write-linked PRIVATE -O0)
target_link_libraries(write-linked PRIVATE fmt::fmt)

# A short slice of the long runs.
function(halo_slice script)
  add_test(NAME Differential.${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(Differential.${script} PROPERTIES ENVIRONMENT HALO_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 240)
endfunction()
halo_slice(generated 5)
halo_slice(nests 1)
halo_slice(cases)
halo_slice(linked 4)
halo_slice(images 1)
halo_slice(crashes cases generated nests linked benchmarks)

add_test(NAME Differential.passes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cases 1 ${CMAKE_CURRENT_SOURCE_DIR}/programs/threads.cpp)
set_tests_properties(Differential.passes PROPERTIES
  ENVIRONMENT "HALO_BUILD=${PROJECT_BINARY_DIR};HALO_OPTIONS=--set=tune.strategy=genetic" TIMEOUT 240)
