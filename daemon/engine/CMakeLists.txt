add_library(halo_engine STATIC
  engine.cpp hot_set.cpp hot_set_experiments.cpp hot_set_jobs.cpp image_experiment.cpp processes.cpp program.cpp
  programs.cpp section.cpp section_check.cpp section_experiments.cpp section_jobs.cpp workload.cpp)
target_link_libraries(halo_engine PUBLIC halo_build halo_deploy halo_plan halo_race halo_report halo_select)
