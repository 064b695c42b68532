find_package(Boost 1.81 REQUIRED CONFIG)

add_library(halo_race STATIC
  absences.cpp alternation.cpp comparison.cpp family_clock.cpp image_trial.cpp judge.cpp pair_sums.cpp
  standing_check.cpp turns.cpp work_ratio.cpp)
target_link_libraries(halo_race PUBLIC halo_attach PRIVATE Boost::headers halo_bpf)
