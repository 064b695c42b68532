pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

add_library(halo_format STATIC container.cpp records.cpp)
target_link_libraries(halo_format PUBLIC halo_base PRIVATE PkgConfig::zstd)
