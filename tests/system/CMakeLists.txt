halo_test(system
  SOURCES build_test.cpp control_test.cpp driver_test.cpp fixture.cpp meaning_test.cpp process_test.cpp
          refusal_test.cpp shell.cpp
  LIBRARIES halo_bus)
target_compile_definitions(system_test PRIVATE
  BUILD_DIRECTORY="${PROJECT_BINARY_DIR}" PROGRAMS="${PROJECT_SOURCE_DIR}/tests/programs" CMAKE="${CMAKE_COMMAND}")
target_precompile_headers(system_test PRIVATE <filesystem> <fmt/core.h> <gmock/gmock.h>)
add_dependencies(system_test halo_cc halo_cxx halod haloctl)
