find_package(Boost 1.81 REQUIRED CONFIG)
pkg_check_modules(XGBoost REQUIRED IMPORTED_TARGET xgboost)
find_library(HALO_PARASAIL parasail REQUIRED)

add_library(halo_search STATIC
  ablation.cpp elimination.cpp genetic.cpp learn/advisor.cpp learn/prior.cpp learn/similarity.cpp
  learn/surrogate.cpp learn/trees.cpp learn/voting.cpp learner.cpp neighbourhood.cpp pool.cpp strategy.cpp
  tuner.cpp)
target_link_libraries(halo_search PUBLIC halo_store PRIVATE Boost::headers PkgConfig::XGBoost ${HALO_PARASAIL})

configure_file(learn/prior.json ${PROJECT_BINARY_DIR}/lib/halo/prior.json COPYONLY)
install(FILES learn/prior.json DESTINATION lib/halo)
