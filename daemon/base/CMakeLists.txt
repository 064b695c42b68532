find_package(OpenSSL REQUIRED)

add_library(halo_base STATIC cpu_time.cpp descriptor.cpp digest.cpp log.cpp paths.cpp text.cpp)
target_link_libraries(halo_base PUBLIC fmt::fmt PRIVATE OpenSSL::Crypto)
