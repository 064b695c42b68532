pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)

halo_test(trust
  SOURCES limit_test.cpp trust_test.cpp ${PROJECT_SOURCE_DIR}/daemon/worker/sandbox.cpp
  LIBRARIES system_fixture halo_elf halo_model PkgConfig::seccomp PkgConfig::SYSTEMD)
