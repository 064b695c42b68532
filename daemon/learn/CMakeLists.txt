pkg_check_modules(XGBoost REQUIRED IMPORTED_TARGET xgboost)
find_library(HALO_PARASAIL parasail REQUIRED)

add_library(halo_learn STATIC advisor.cpp prior.cpp similarity.cpp surrogate.cpp trees.cpp voting.cpp)
target_link_libraries(halo_learn PUBLIC halo_model PRIVATE PkgConfig::XGBoost ${HALO_PARASAIL})

configure_file(prior.json ${PROJECT_BINARY_DIR}/lib/halo/prior.json COPYONLY)
install(FILES prior.json DESTINATION lib/halo)
