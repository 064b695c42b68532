cmake_minimum_required(VERSION 3.25)

# The plugin, the sampler and the arena's bitcode all need clang 22, so it builds the rest as well.
find_program(HALO_CLANG clang-22 REQUIRED NO_CMAKE_FIND_ROOT_PATH)
find_program(HALO_CLANGXX clang++-22 REQUIRED NO_CMAKE_FIND_ROOT_PATH)
set(CMAKE_C_COMPILER "${HALO_CLANG}" CACHE FILEPATH "C compiler")
set(CMAKE_CXX_COMPILER "${HALO_CLANGXX}" CACHE FILEPATH "C++ compiler")

project(halo VERSION 0.2.0 LANGUAGES C CXX ASM)

set(HALO_PROCESSOR ${CMAKE_SYSTEM_PROCESSOR})
if(NOT HALO_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "Halo runs on x86_64 and aarch64, and not on ${HALO_PROCESSOR}")
endif()

option(HALO_TESTS "Build the tests and the benchmark" ON)
option(HALO_SANITIZE "Build the daemon with ASan and UBSan, for tests/sanitize/run" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O1)
endif()
add_compile_options(-Wall -Wextra -Wreserved-identifier -Werror -Wno-missing-field-initializers)
add_compile_definitions(HALO_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/daemon)

find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)

# Each install component becomes a Debian package: `compiler` is halo-cc, and `daemon` is halo.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME daemon)

# The build tree has the layout of an installation, so programs find their parts the same way in both.
function(halo_install target directory)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory})
  install(TARGETS ${target} DESTINATION ${directory})
endfunction()

# Parsing headers is most of the work of the compiler and of clang-tidy. halo_headers(NAME HEADER...) precompiles some
# once, for any target with the same flags to take with REUSE_FROM.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
function(halo_headers name)
  add_library(${name} STATIC ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt)
  target_precompile_headers(${name} PRIVATE <algorithm> <chrono> <filesystem> <functional> <map> <set> <fmt/format.h> ${ARGN})
endfunction()

if(HALO_TESTS)
  enable_testing()
endif()

set(parts
    bpf shim policy
    daemon/base daemon/model daemon/processor daemon/elf daemon/target daemon/store daemon/loop daemon/bus daemon/fleet
    daemon/sample daemon/admit daemon/attach daemon/select daemon/profile daemon/plan daemon/search daemon/build
    daemon/race daemon/deploy daemon/report daemon/engine daemon/halod daemon/stress daemon/haloctl daemon/worker
    packaging packaging/completions packaging/metrics packaging/polkit man tests)
if(HALO_SANITIZE)
  include(tests/sanitize/sanitize.cmake)
endif()
# A target takes the flags that have been added so far.
halo_headers(common_headers)
foreach(part ${parts})
  add_subdirectory(${part})
endforeach()
foreach(library admit attach base build bus deploy elf engine fleet model plan policy processor profile race report sample
        search select store target)
  target_precompile_headers(halo_${library} REUSE_FROM common_headers)
endforeach()
