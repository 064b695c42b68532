halo_test(report SOURCES report_test.cpp LIBRARIES halo_report)
