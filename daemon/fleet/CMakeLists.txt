pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(sealing REQUIRED IMPORTED_TARGET libsodium libzstd)

add_library(halo_fleet_messages STATIC errand.cpp messages.cpp)
target_link_libraries(halo_fleet_messages PUBLIC halo_model)

# halod's side, which knows no network.
add_library(halo_fleet STATIC client.cpp courier.cpp host_id.cpp line.cpp link.cpp profile_pool.cpp seals.cpp)
target_link_libraries(halo_fleet PUBLIC halo_elf halo_fleet_messages halo_store PRIVATE PkgConfig::sealing)

add_executable(halo_fleet_relay connection.cpp database.cpp defaults.cpp errand_statements.cpp main.cpp)
set_target_properties(halo_fleet_relay PROPERTIES OUTPUT_NAME halo-fleet)
target_link_libraries(halo_fleet_relay PRIVATE halo_fleet_messages PkgConfig::libpq)
halo_install(halo_fleet_relay lib/halo)
