halo_test(learn SOURCES advisor_test.cpp surrogate_test.cpp LIBRARIES halo_learn halo_tune)
target_compile_definitions(learn_test PRIVATE SHIPPED_PRIOR="${PROJECT_SOURCE_DIR}/daemon/learn/prior.json")
