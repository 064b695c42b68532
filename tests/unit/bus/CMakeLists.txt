pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

halo_test(bus SOURCES bus_test.cpp status_json_test.cpp LIBRARIES halo_bus PkgConfig::SYSTEMD)
target_compile_definitions(bus_test PRIVATE SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}")
