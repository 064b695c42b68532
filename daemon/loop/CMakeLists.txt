pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

add_library(halo_loop STATIC event_loop.cpp)
target_link_libraries(halo_loop PUBLIC halo_base PkgConfig::SYSTEMD)
