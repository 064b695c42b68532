pkg_check_modules(SDBUS REQUIRED IMPORTED_TARGET sdbus-c++<3 libsystemd)

add_library(halo_bus STATIC client.cpp connect.cpp gatekeeper.cpp names.cpp service.cpp status_json.cpp)
target_link_libraries(halo_bus PUBLIC halo_base PRIVATE PkgConfig::SDBUS nlohmann_json::nlohmann_json)
