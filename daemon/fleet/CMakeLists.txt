pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)

add_library(halo_fleet_messages STATIC messages.cpp)
target_link_libraries(halo_fleet_messages PUBLIC halo_model)

# halod's side, which knows no network.
add_library(halo_fleet STATIC client.cpp host_id.cpp link.cpp)
target_link_libraries(halo_fleet PUBLIC halo_fleet_messages)

add_executable(halo_fleet_relay connection.cpp database.cpp defaults.cpp main.cpp)
set_target_properties(halo_fleet_relay PROPERTIES OUTPUT_NAME halo-fleet)
target_link_libraries(halo_fleet_relay PRIVATE halo_fleet_messages PkgConfig::libpq)
halo_install(halo_fleet_relay lib/halo)
