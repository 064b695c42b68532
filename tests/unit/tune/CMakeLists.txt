halo_test(tune SOURCES bakeoff_test.cpp pacing_test.cpp pool_test.cpp strategy_test.cpp tuner_test.cpp LIBRARIES halo_tune)
target_sources(tune_test PRIVATE ablation_test.cpp)
