add_library(halo_schedule STATIC budget.cpp pressure.cpp ranking.cpp sampling.cpp)
target_link_libraries(halo_schedule PUBLIC halo_model)
