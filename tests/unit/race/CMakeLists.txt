halo_test(race SOURCES absences_test.cpp judge_test.cpp standing_check_test.cpp work_ratio_test.cpp LIBRARIES halo_race)
