halo_test(schedule SOURCES schedule_test.cpp LIBRARIES halo_schedule)
