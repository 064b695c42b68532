# Tests in other folders link this too.
add_library(system_fixture STATIC fixture.cpp shell.cpp)
target_compile_options(system_fixture PRIVATE -O0)
target_compile_definitions(system_fixture PUBLIC
  BUILD_DIRECTORY="${PROJECT_BINARY_DIR}" PROGRAMS="${PROJECT_SOURCE_DIR}/tests/programs" CMAKE="${CMAKE_COMMAND}"
  HALO_PROCESSOR="${HALO_PROCESSOR}")
target_link_libraries(system_fixture PUBLIC halo_bus GTest::gmock)
add_dependencies(system_fixture halo_cc halo_cxx halod haloctl)

halo_test(system
  SOURCES build_test.cpp control_test.cpp driver_test.cpp export_test.cpp learning_test.cpp meaning_test.cpp process_test.cpp
          refusal_test.cpp target_test.cpp
  LIBRARIES system_fixture halo_sample halo_search)
target_sources(system_test PRIVATE identity_test.cpp unwinding_test.cpp)

halo_test(debugging SOURCES debugging_test.cpp notes_test.cpp LIBRARIES system_fixture halo_store)

halo_test(guarantees SOURCES aarch64_test.cpp bits_test.cpp border_test.cpp image_test.cpp secrets_test.cpp
  threads_test.cpp LIBRARIES system_fixture halo_model)

halo_test(guest SOURCES guest_test.cpp ${PROJECT_SOURCE_DIR}/daemon/worker/load/target.cpp LIBRARIES halo_backends halo_model)
