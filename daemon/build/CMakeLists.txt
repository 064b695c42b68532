add_library(halo_build STATIC
  account.cpp budget.cpp compiler_pool.cpp governor.cpp image_builder.cpp jobs.cpp pressure.cpp ranking.cpp
  reproducers.cpp versions.cpp worker.cpp)
target_link_libraries(halo_build PUBLIC halo_sample halo_store)
