add_library(halo_plan STATIC call_graph.cpp image_plan.cpp markers.cpp shards.cpp)
target_link_libraries(halo_plan PUBLIC halo_profile)
