# Apart, since haloctl doctor reads programs too.
add_library(halo_catalog STATIC catalog.cpp)
target_link_libraries(halo_catalog PUBLIC halo_format halo_profile)

add_library(halo_engine STATIC
  arrivals.cpp compiler_pool.cpp custody.cpp discovery.cpp engine.cpp exposure.cpp governor.cpp heat.cpp
  instance.cpp journal.cpp learner.cpp process.cpp program.cpp quarantines.cpp roster.cpp section.cpp section_report.cpp
  section_trials.cpp services.cpp survivors.cpp system_calls.cpp trial.cpp versions.cpp)
target_sources(halo_engine PRIVATE invitation.cpp knocks.cpp)
target_sources(halo_engine PRIVATE flames.cpp function_names.cpp journey.cpp recent_samples.cpp section_story.cpp)
target_sources(halo_engine PRIVATE stress.cpp stress_coverage.cpp stress_module.cpp stress_plan.cpp stress_tracer.cpp)
target_sources(halo_engine PRIVATE dossier.cpp private_runs.cpp)
target_link_libraries(halo_engine
  PUBLIC halo_model
  PRIVATE halo_catalog halo_compile halo_format halo_learn halo_profile halo_schedule halo_store halo_target halo_tune)
target_precompile_headers(halo_engine PRIVATE
  <algorithm> <chrono> <filesystem> <functional> <map> <random> <set> <variant> <fmt/format.h>)
add_dependencies(halo_engine halo_worker)
