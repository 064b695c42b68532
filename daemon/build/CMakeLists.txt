add_library(halo_build STATIC
  account.cpp budget.cpp commissions.cpp compiler_pool.cpp fetched_files.cpp governor.cpp image_builder.cpp jobs.cpp
  order.cpp outsourcing.cpp pressure.cpp ranking.cpp reproducers.cpp versions.cpp worker.cpp)
target_link_libraries(halo_build PUBLIC halo_fleet halo_sample halo_store)
