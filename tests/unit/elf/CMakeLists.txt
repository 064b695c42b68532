pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

halo_test(elf SOURCES format_test.cpp LIBRARIES halo_elf PkgConfig::zstd)
