find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# The programs are not targets here: the benchmark compiles each of them once for every peer.
add_library(bench_programs STATIC build.cpp catalog.cpp process.cpp results.cpp server.cpp)
target_compile_definitions(bench_programs PUBLIC HALO_BENCH_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(bench_programs PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json)

add_executable(halo-bench main.cpp plot.cpp race.cpp report.cpp warmup.cpp)
target_link_libraries(halo-bench PRIVATE bench_programs CLI11::CLI11 nlohmann_json::nlohmann_json)
# Optimizing argument parsers and JSON only slows the build.
set_source_files_properties(catalog.cpp main.cpp results.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(halo-service-bench EXCLUDE_FROM_ALL
  service/large.cpp service/main.cpp service/overhead.cpp service/ranking.cpp service/slowdown.cpp service/stage.cpp
  learning/fleet.cpp learning/generated.cpp learning/host.cpp learning/lookup.cpp learning/release.cpp
  learning/replay.cpp learning/strategies.cpp learning/train.cpp)
target_compile_options(halo-service-bench PRIVATE -O0)
target_link_libraries(halo-service-bench PRIVATE bench_programs halo_search test_machine test_postgres CLI11::CLI11)

# It lies beside halod, where it finds the daemon's other parts, but is never installed.
add_executable(halod-round-robin EXCLUDE_FROM_ALL service/round_robin.cpp)
target_link_libraries(halod-round-robin PRIVATE halo_daemon)
set_target_properties(halod-round-robin PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/halo)
add_dependencies(halo-service-bench halod-round-robin)

add_executable(halo-self-race EXCLUDE_FROM_ALL self_race.cpp ${PROJECT_SOURCE_DIR}/shim/arena/harness.cpp)
target_link_libraries(halo-self-race PRIVATE halo_race CLI11::CLI11)
