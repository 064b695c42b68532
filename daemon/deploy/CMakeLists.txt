add_library(halo_deploy STATIC install.cpp miss_watch.cpp sites.cpp)
target_link_libraries(halo_deploy PUBLIC halo_build halo_attach)
