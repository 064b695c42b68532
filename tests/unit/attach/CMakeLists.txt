pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET libseccomp)

halo_test(attach SOURCES attach_socket_test.cpp seccomp_test.cpp LIBRARIES halo_attach PkgConfig::libseccomp)
