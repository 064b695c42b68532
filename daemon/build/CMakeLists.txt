add_library(halo_build STATIC
  account.cpp budget.cpp commissions.cpp compiler_pool.cpp fetched_files.cpp governor.cpp image_builder.cpp jobs.cpp
  order.cpp outsourcing.cpp pressure.cpp ranking.cpp reproducers.cpp versions.cpp worker.cpp)
target_link_libraries(halo_build PUBLIC halo_fleet halo_sample halo_store)

# Hosts with different processors have different programs, so what they must share is the source of the worker.
file(GLOB_RECURSE worker_source CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ../base/*pp ../elf/*pp ../model/*pp ../processor/*pp ../worker/*pp ../../shim/abi/* ../../shim/arena/*
  ../../shim/processor/*)
list(TRANSFORM worker_source PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE worker_files)
set(digest ${CMAKE_CURRENT_BINARY_DIR}/include/worker_source.inc)
add_custom_command(OUTPUT ${digest}
  COMMAND cat ${worker_source} | sha256sum | sed "s/^\\(\\w*\\).*/\"\\1 ${LLVM_PACKAGE_VERSION}\"/" > ${digest}
  DEPENDS ${worker_files} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)
target_sources(halo_build PRIVATE ${digest})
set_source_files_properties(worker.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/include
  SKIP_PRECOMPILE_HEADERS ON)
