add_library(halo_admit STATIC
  admission.cpp allowance.cpp arena_names.cpp arrivals.cpp containers.cpp dossier.cpp given_code.cpp grant.cpp
  private_runs.cpp process.cpp quarantines.cpp rollout.cpp roster.cpp runtimes.cpp witness.cpp)
target_link_libraries(halo_admit PUBLIC halo_policy halo_sample halo_store PRIVATE halo_bpf nlohmann_json::nlohmann_json)
