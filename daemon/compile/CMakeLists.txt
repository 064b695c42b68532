pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)

# halod's side, which only starts workers.
add_library(halo_compile STATIC worker.cpp)
target_link_libraries(halo_compile PUBLIC halo_model)

add_library(halo_loops STATIC
  loops/body.cpp loops/footprint.cpp loops/hoist.cpp loops/jammed_body.cpp loops/lane_tests.cpp loops/lanes.cpp
  loops/lockstep.cpp loops/passes.cpp loops/vector_body.cpp loops/widen.cpp)
target_link_libraries(halo_loops PUBLIC halo_llvm)
target_precompile_headers(halo_loops PRIVATE
  <llvm/Analysis/AliasAnalysis.h> <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h>
  <llvm/Transforms/Utils/ScalarEvolutionExpander.h>)

add_executable(halo_worker
  as_built.cpp assembly.cpp assumptions.cpp border.cpp branch_free.cpp build.cpp calls.cpp counts.cpp debug_info.cpp
  eligibility.cpp float_choices.cpp float_mode.cpp harness.cpp hot_loops.cpp intrinsics.cpp lines.cpp link.cpp
  main.cpp markers.cpp members.cpp names.cpp notes.cpp pipeline.cpp polly_notes.cpp probes.cpp program.cpp
  promises.cpp protections.cpp recursion.cpp restart.cpp sandbox.cpp section.cpp settings_scan.cpp specialise.cpp
  stack_wipes.cpp stamps.cpp target.cpp timing.cpp traits.cpp)
set_target_properties(halo_worker PROPERTIES OUTPUT_NAME halo-worker)
target_link_libraries(halo_worker PRIVATE halo_format halo_loops halo_model PkgConfig::seccomp)
target_precompile_headers(halo_worker PRIVATE
  <llvm/Analysis/LoopInfo.h> <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h> <llvm/Object/ELF.h>)
add_dependencies(halo_worker halo_harness)
halo_install(halo_worker lib/halo)
