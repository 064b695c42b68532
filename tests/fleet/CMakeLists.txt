pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)

# The benchmark links this too.
add_library(test_postgres STATIC postgres.cpp)
target_compile_options(test_postgres PRIVATE -O0)
target_link_libraries(test_postgres PUBLIC halo_base PRIVATE PkgConfig::libpq)

halo_test(fleet SOURCES daemon_test.cpp hosts_test.cpp servers_test.cpp sharing_test.cpp
  LIBRARIES halo_fleet halo_policy system_fixture test_postgres)
