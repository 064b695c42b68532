if(NOT HALO_TESTS)
  return()
endif()

find_package(GTest REQUIRED)
include(GoogleTest)

halo_headers(test_headers <gmock/gmock.h>)
target_compile_options(test_headers PRIVATE -O0 -fPIE)
target_link_libraries(test_headers PRIVATE GTest::gmock)

# halo_test(NAME SOURCES ... LIBRARIES ...) makes the GoogleTest program NAME_test.
function(halo_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES})
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_precompile_headers(${name}_test REUSE_FROM test_headers)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 240)
endfunction()

file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt unit/*/CMakeLists.txt)
foreach(part ${parts})
  cmake_path(GET part PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()
