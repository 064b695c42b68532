add_library(halo_model STATIC
  configuration_text.cpp exclusion.cpp history.cpp job.cpp knob_space.cpp knob_table.cpp knobs.cpp
  pass_sequence.cpp)
target_link_libraries(halo_model PUBLIC halo_base nlohmann_json::nlohmann_json)
