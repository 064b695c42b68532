find_package(CLI11 REQUIRED)
pkg_check_modules(ncurses REQUIRED IMPORTED_TARGET ncursesw)

add_library(halo_haloctl STATIC
  doctor/check.cpp doctor/doctor.cpp doctor/doctor_machine.cpp doctor/doctor_program.cpp html/html.cpp
  html/report_page.cpp reach/ask.cpp reach/offline.cpp reach/workspace.cpp run/convergence.cpp run/helper.cpp
  run/private_daemon.cpp run/progress.cpp run/run.cpp run/signals.cpp run/spawn.cpp run/tune.cpp show/metrics.cpp
  show/plain_words.cpp show/story_view.cpp show/top.cpp show/top_view.cpp show/view.cpp text/arguments.cpp
  text/output.cpp text/table.cpp text/words.cpp)
target_link_libraries(halo_haloctl
  PUBLIC halo_bus halo_policy
  PRIVATE halo_elf halo_store CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::ncurses)
# ncurses sets feature macros, which rules out the common headers.
target_precompile_headers(halo_haloctl PRIVATE <algorithm> <chrono> <filesystem> <functional> <map> <set> <fmt/format.h>)
set_source_files_properties(doctor/doctor_program.cpp PROPERTIES COMPILE_DEFINITIONS HALO_LLVM_MAJOR=${LLVM_VERSION_MAJOR})
# Optimizing the argument parser and short reports only slows the build.
set_source_files_properties(doctor/check.cpp doctor/doctor.cpp show/metrics.cpp show/story_view.cpp text/arguments.cpp
  PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
# For #embed.
set_source_files_properties(html/report_page.cpp PROPERTIES COMPILE_OPTIONS -Wno-c23-extensions)

add_executable(haloctl main.cpp)
target_link_libraries(haloctl PRIVATE halo_haloctl)
target_link_options(haloctl PRIVATE -Wl,--as-needed)
halo_install(haloctl bin)
