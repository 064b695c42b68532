halo_test(tune SOURCES bakeoff_test.cpp pacing_test.cpp tuner_test.cpp LIBRARIES halo_tune)
