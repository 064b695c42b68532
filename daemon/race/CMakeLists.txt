find_package(Boost 1.81 REQUIRED)

add_library(halo_race STATIC absences.cpp comparison.cpp judge.cpp turns.cpp)
target_link_libraries(halo_race PUBLIC halo_attach PRIVATE Boost::headers halo_bpf)
