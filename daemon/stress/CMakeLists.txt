find_package(CLI11 REQUIRED)

add_executable(halo-stress coverage.cpp main.cpp module.cpp plan.cpp run.cpp tracer.cpp)
target_link_libraries(halo-stress PRIVATE halo_build halo_loop halo_profile CLI11::CLI11)
add_dependencies(halo-stress halo_worker)
# Optimizing the argument parser only slows the build.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
halo_install(halo-stress lib/halo)
