pkg_check_modules(XGBoost REQUIRED IMPORTED_TARGET xgboost)

add_library(halo_learn STATIC surrogate.cpp)
target_link_libraries(halo_learn PUBLIC halo_model PRIVATE PkgConfig::XGBoost)
