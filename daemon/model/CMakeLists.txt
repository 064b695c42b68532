add_library(halo_model STATIC exclusion.cpp job.cpp knob_space.cpp knob_table.cpp knobs.cpp)
target_link_libraries(halo_model PUBLIC halo_base nlohmann_json::nlohmann_json)
