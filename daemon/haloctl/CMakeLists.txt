find_package(CLI11 REQUIRED)

add_library(halo_haloctl STATIC arguments.cpp helper.cpp run.cpp signals.cpp spawn.cpp view.cpp workspace.cpp)
target_link_libraries(halo_haloctl PUBLIC halo_bus halo_policy PRIVATE CLI11::CLI11)
# Optimizing the argument parser only slows the build.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(haloctl main.cpp)
target_link_libraries(haloctl PRIVATE halo_haloctl)
halo_install(haloctl bin)

add_library(halo-any-user MODULE any_user.cpp)
set_target_properties(halo-any-user PROPERTIES PREFIX "")
halo_install(halo-any-user lib/halo)
add_dependencies(haloctl halo-any-user)
