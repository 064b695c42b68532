halo_test(select SOURCES choice_test.cpp hot_set_test.cpp LIBRARIES halo_select)
