find_package(CLI11 REQUIRED)
pkg_check_modules(ncurses REQUIRED IMPORTED_TARGET ncursesw)

add_library(halo_haloctl STATIC
  arguments.cpp ask.cpp check.cpp convergence.cpp doctor.cpp doctor_machine.cpp doctor_program.cpp helper.cpp html.cpp
  metrics.cpp offline.cpp output.cpp plain_words.cpp private_daemon.cpp progress.cpp report_page.cpp run.cpp signals.cpp spawn.cpp
  story_view.cpp table.cpp top.cpp top_view.cpp tune.cpp view.cpp words.cpp workspace.cpp)
target_link_libraries(halo_haloctl
  PUBLIC halo_bus halo_policy
  PRIVATE halo_catalog halo_store CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::ncurses)
set_source_files_properties(doctor_program.cpp PROPERTIES COMPILE_DEFINITIONS HALO_LLVM_MAJOR=${LLVM_VERSION_MAJOR})
# Optimizing the argument parser and short reports only slows the build.
set_source_files_properties(arguments.cpp check.cpp doctor.cpp metrics.cpp story_view.cpp PROPERTIES COMPILE_OPTIONS -O0)
# For #embed.
set_source_files_properties(report_page.cpp PROPERTIES COMPILE_OPTIONS -Wno-c23-extensions)

add_executable(haloctl main.cpp)
target_link_libraries(haloctl PRIVATE halo_haloctl)
target_link_options(haloctl PRIVATE -Wl,--as-needed)
halo_install(haloctl bin)

add_library(halo-any-user MODULE any_user.cpp)
set_target_properties(halo-any-user PROPERTIES PREFIX "")
halo_install(halo-any-user lib/halo)
add_dependencies(haloctl halo-any-user)
