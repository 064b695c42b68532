find_package(OpenSSL REQUIRED)

add_library(halo_base STATIC
  cpu_model.cpp cpu_quota.cpp cpu_time.cpp descriptor.cpp digest.cpp kernel_facts.cpp log.cpp passwords.cpp
  paths.cpp resident_memory.cpp secret_memory.cpp text.cpp threads.cpp)
target_link_libraries(halo_base PUBLIC fmt::fmt PRIVATE OpenSSL::Crypto)
