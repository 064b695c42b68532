find_package(CLI11 REQUIRED)

# The benchmark links this too.
add_library(halo_daemon STATIC configurator.cpp daemon.cpp journal_sink.cpp options.cpp)
target_link_libraries(halo_daemon PUBLIC halo_engine PRIVATE halo_bus halo_fleet halo_loop CLI11::CLI11)
# Optimizing the argument parser only slows the build.
set_source_files_properties(options.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(halod main.cpp)
target_link_libraries(halod PRIVATE halo_daemon)
add_dependencies(halod halo_fleet_relay halo_worker)
halo_install(halod lib/halo)
