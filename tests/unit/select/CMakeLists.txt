halo_test(select SOURCES choice_test.cpp LIBRARIES halo_select)
