add_library(halo_engine STATIC
  engine.cpp hot_set.cpp image_experiment.cpp processes.cpp program.cpp programs.cpp section.cpp workload.cpp)
target_link_libraries(halo_engine PUBLIC halo_build halo_deploy halo_plan halo_race halo_report halo_select)
