find_package(SQLite3 REQUIRED)

add_library(halo_store STATIC database.cpp encoding.cpp sketch.cpp store.cpp)
target_link_libraries(halo_store PUBLIC halo_model PRIVATE SQLite::SQLite3)
