find_package(Boost 1.81 REQUIRED CONFIG)

add_library(halo_tune STATIC
  ablation.cpp allowance.cpp bakeoff.cpp block_size.cpp elimination.cpp genetic.cpp pool.cpp search.cpp tuner.cpp)
target_link_libraries(halo_tune PUBLIC halo_model PRIVATE Boost::headers)
