add_library(halo_build STATIC
  budget.cpp compiler_pool.cpp governor.cpp jobs.cpp pressure.cpp ranking.cpp versions.cpp worker.cpp)
target_link_libraries(halo_build PUBLIC halo_sample halo_store)
