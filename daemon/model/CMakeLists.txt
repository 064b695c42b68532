add_library(halo_model STATIC knobs.cpp)
target_link_libraries(halo_model PUBLIC halo_base nlohmann_json::nlohmann_json)
