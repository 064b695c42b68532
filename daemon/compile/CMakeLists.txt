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
  as_built.cpp debug_info.cpp lines.cpp names.cpp notes.cpp polly_notes.cpp
  assumptions.cpp build.cpp counts.cpp eligibility.cpp harness.cpp hot_loops.cpp link.cpp main.cpp members.cpp
  pipeline.cpp probes.cpp program.cpp sandbox.cpp section.cpp settings_scan.cpp specialise.cpp target.cpp traits.cpp)
set_target_properties(halo_worker PROPERTIES OUTPUT_NAME halo-worker)
target_link_libraries(halo_worker PRIVATE halo_format halo_loops halo_model PkgConfig::seccomp)
target_precompile_headers(halo_worker PRIVATE
  <llvm/Analysis/LoopInfo.h> <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h> <llvm/Object/ELF.h>)
add_dependencies(halo_worker halo_harness)
halo_install(halo_worker lib/halo)
