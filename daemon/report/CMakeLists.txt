add_library(halo_report STATIC
  flames.cpp function_names.cpp hot_functions.cpp journal.cpp process_report.cpp recent_samples.cpp section_report.cpp
  trial_log.cpp)
target_link_libraries(halo_report PUBLIC halo_profile halo_search)
