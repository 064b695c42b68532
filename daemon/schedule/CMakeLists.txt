add_library(halo_schedule STATIC budget.cpp ranking.cpp)
target_link_libraries(halo_schedule PUBLIC halo_base)
