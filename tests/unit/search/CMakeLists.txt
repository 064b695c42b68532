halo_test(search
  SOURCES ablation_test.cpp advisor_test.cpp pool_test.cpp strategy_test.cpp surrogate_test.cpp tuner_test.cpp
  LIBRARIES halo_search)
target_compile_definitions(search_test PRIVATE SHIPPED_PRIOR="${PROJECT_SOURCE_DIR}/daemon/search/learn/prior.json")
