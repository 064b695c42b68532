add_library(halo_select STATIC call_path.cpp context_tree.cpp discovery.cpp heat.cpp section_choice.cpp)
target_link_libraries(halo_select PUBLIC halo_attach)
