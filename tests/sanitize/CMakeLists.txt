# The sanitizers for addresses and for threads exclude each other.
if(NOT HALO_SANITIZE)
  halo_test(ring_race SOURCES ring_race_test.cpp ${PROJECT_SOURCE_DIR}/daemon/target/ring.cpp)
  target_compile_options(ring_race_test PRIVATE -fsanitize=thread -gline-tables-only)
  target_link_options(ring_race_test PRIVATE -fsanitize=thread)
  set_target_properties(ring_race_test PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()
