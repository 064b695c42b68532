add_library(halo_report STATIC
  books.cpp flames.cpp function_names.cpp gains.cpp hot_functions.cpp journal.cpp process_report.cpp recent_samples.cpp
  section_report.cpp trial_log.cpp)
target_link_libraries(halo_report PUBLIC halo_build halo_profile halo_race halo_search)
