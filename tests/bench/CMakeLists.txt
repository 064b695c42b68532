find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# The programs are not targets here: halo-bench compiles each of them once for every peer.
add_executable(halo-bench
    build.cpp
    catalog.cpp
    main.cpp
    plot.cpp
    process.cpp
    race.cpp
    report.cpp
    results.cpp
    server.cpp
    warmup.cpp)
target_compile_features(halo-bench PRIVATE cxx_std_20)
target_compile_definitions(halo-bench PRIVATE HALO_BENCH_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(halo-bench PRIVATE CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

add_executable(halo-self-race EXCLUDE_FROM_ALL self_race.cpp ${PROJECT_SOURCE_DIR}/shim/arena/harness.cpp)
target_link_libraries(halo-self-race PRIVATE halo_target halo_tune CLI11::CLI11)
