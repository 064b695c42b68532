add_library(halo_report STATIC
  flames.cpp function_names.cpp journal.cpp process_report.cpp recent_samples.cpp section_report.cpp trial_log.cpp)
target_link_libraries(halo_report PUBLIC halo_attach halo_search)
