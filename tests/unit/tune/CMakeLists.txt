halo_test(tune
  SOURCES ablation_test.cpp bakeoff_test.cpp pacing_test.cpp pool_test.cpp strategy_test.cpp tuner_test.cpp
  LIBRARIES halo_tune)
