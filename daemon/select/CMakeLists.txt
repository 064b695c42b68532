add_library(halo_select STATIC
  call_path.cpp census.cpp context_tree.cpp discovery.cpp heat.cpp hot_set_choice.cpp section_choice.cpp)
target_link_libraries(halo_select PUBLIC halo_attach)
