pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

halo_test(format SOURCES format_test.cpp LIBRARIES halo_format PkgConfig::zstd)
