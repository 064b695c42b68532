find_package(OpenSSL REQUIRED)
pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libelf libdw)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

add_library(halo_elf STATIC
  catalog.cpp companion.cpp container.cpp dynamic.cpp elf_file.cpp file_content.cpp frame_table.cpp records.cpp)
target_link_libraries(halo_elf PUBLIC halo_processor PRIVATE OpenSSL::Crypto PkgConfig::elfutils PkgConfig::zstd)
