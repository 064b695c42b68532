pkg_check_modules(fuzzed REQUIRED IMPORTED_TARGET libdw libelf libzstd)
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(OpenSSL REQUIRED)
find_package(tomlplusplus REQUIRED)

set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
add_executable(seeder seeder.cpp)
target_link_libraries(seeder PRIVATE halo_model)
add_custom_command(OUTPUT ${seeds}/made DEPENDS make-seeds seeder halo_cc halo_plugin VERBATIM
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-seeds $<TARGET_FILE:halo_cc> $<TARGET_FILE:seeder> ${seeds})
add_custom_target(fuzzers ALL DEPENDS ${seeds}/made)

# halo_fuzzer(NAME RUNS SOURCE...) makes fuzz_NAME from NAME.cpp, with its own instrumented copy of the product's
# sources, and a test of so many runs.
function(halo_fuzzer name runs)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  add_executable(fuzz_${name} ${name}.cpp ${ARGN})
  set(flags -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  # Optimizing costs the build more than it saves a short run.
  target_compile_options(fuzz_${name} PRIVATE ${flags} -O0 -gline-tables-only -D_GLIBCXX_ASSERTIONS)
  target_link_options(fuzz_${name} PRIVATE ${flags} -fuse-ld=lld -Wl,--as-needed)
  target_link_libraries(fuzz_${name} PRIVATE
    halo_processor Boost::headers nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::fuzzed tomlplusplus::tomlplusplus)
  add_dependencies(fuzzers fuzz_${name})
  add_test(NAME Fuzz.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR} ${name} -seed=1 -runs=${runs})
  set_tests_properties(Fuzz.${name} PROPERTIES TIMEOUT 240)
endfunction()

halo_fuzzer(answer 3000 daemon/model/job.cpp daemon/target/arena.cpp daemon/target/memory.cpp daemon/target/ring.cpp
            daemon/target/frame_index.cpp daemon/target/layout.cpp daemon/target/earlier_arenas.cpp
            daemon/target/pinned_write.cpp daemon/target/probes.cpp daemon/target/address_space.cpp
            daemon/processor/aarch64/format.cpp daemon/processor/x86_64/format.cpp
            daemon/target/shared_region.cpp daemon/target/spare_entries.cpp daemon/target/symbol_file.cpp)
halo_fuzzer(container 10000 daemon/elf/container.cpp daemon/elf/records.cpp)
halo_fuzzer(elf 2000 daemon/elf/catalog.cpp daemon/elf/container.cpp daemon/elf/records.cpp
            daemon/elf/companion.cpp daemon/elf/elf_file.cpp daemon/elf/file_content.cpp daemon/elf/frame_table.cpp)
halo_fuzzer(fleet 5000 daemon/fleet/errand.cpp daemon/fleet/messages.cpp)
halo_fuzzer(policy 5000 policy/fleet_url.cpp policy/globs.cpp policy/parse.cpp policy/schema.cpp
            daemon/model/configuration_text.cpp daemon/model/knob_table.cpp daemon/model/pass_sequence.cpp)
# Its search for the nearest spelling would take nearly all of the time.
target_compile_options(fuzz_policy PRIVATE -O2)
halo_fuzzer(reply 30000)
halo_fuzzer(ring 1000 daemon/target/ring.cpp)
halo_fuzzer(seccomp 20000 daemon/attach/seccomp_filter.cpp)
