find_package(CLI11 REQUIRED)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

add_library(halo_attach_socket STATIC attach_socket.cpp)
target_link_libraries(halo_attach_socket PUBLIC halo_model)

add_executable(halod configurator.cpp journal_sink.cpp main.cpp options.cpp)
target_link_libraries(halod PRIVATE halo_attach_socket halo_bus halo_engine halo_fleet halo_policy halo_store
  CLI11::CLI11 PkgConfig::SYSTEMD)
add_dependencies(halod halo_fleet_relay)
# Optimizing the argument parser only slows the build.
set_source_files_properties(options.cpp PROPERTIES COMPILE_OPTIONS -O0)
halo_install(halod lib/halo)
