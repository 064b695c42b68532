find_package(CLI11 REQUIRED)

add_library(halo_haloctl STATIC
  arguments.cpp check.cpp doctor.cpp doctor_machine.cpp doctor_program.cpp helper.cpp run.cpp signals.cpp spawn.cpp
  table.cpp view.cpp workspace.cpp)
target_link_libraries(halo_haloctl
  PUBLIC halo_bus halo_policy
  PRIVATE halo_catalog CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(doctor_program.cpp PROPERTIES COMPILE_DEFINITIONS HALO_LLVM_MAJOR=${LLVM_VERSION_MAJOR})
# Optimizing the argument parser and short reports only slows the build.
set_source_files_properties(arguments.cpp check.cpp doctor.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(haloctl main.cpp)
target_link_libraries(haloctl PRIVATE halo_haloctl)
target_link_options(haloctl PRIVATE -Wl,--as-needed)
halo_install(haloctl bin)

add_library(halo-any-user MODULE any_user.cpp)
set_target_properties(halo-any-user PROPERTIES PREFIX "")
halo_install(halo-any-user lib/halo)
add_dependencies(haloctl halo-any-user)
