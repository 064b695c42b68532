pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

halo_test(bus SOURCES bus_test.cpp LIBRARIES halo_bus PkgConfig::SYSTEMD)
target_compile_definitions(bus_test PRIVATE HALO_BUS_POLICY="${PROJECT_SOURCE_DIR}/packaging/org.halo.Halo1.conf")
