find_package(tomlplusplus REQUIRED)

add_library(halo_policy STATIC config.cpp fleet_url.cpp globs.cpp links.cpp match.cpp parse.cpp schema.cpp)
target_link_libraries(halo_policy PUBLIC halo_model PRIVATE tomlplusplus::tomlplusplus)
