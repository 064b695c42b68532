find_package(SQLite3 REQUIRED)

add_library(halo_store STATIC database.cpp encoding.cpp line_profiles.cpp occupancy.cpp orders.cpp quarantine_copy.cpp
  rulings.cpp sketch.cpp store.cpp store_file.cpp)
target_link_libraries(halo_store PUBLIC halo_model PRIVATE SQLite::SQLite3)
