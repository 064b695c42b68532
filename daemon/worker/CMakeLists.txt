pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)

add_library(halo_loops STATIC
  optimize/loops/body.cpp optimize/loops/footprint.cpp optimize/loops/hoist.cpp optimize/loops/jammed_body.cpp
  optimize/loops/lane_tests.cpp optimize/loops/lanes.cpp optimize/loops/lockstep.cpp optimize/loops/passes.cpp
  optimize/loops/scratch.cpp optimize/loops/threads.cpp optimize/loops/vector_body.cpp optimize/loops/widen.cpp)
target_link_libraries(halo_loops PUBLIC halo_llvm)
target_precompile_headers(halo_loops PRIVATE
  <llvm/Analysis/AliasAnalysis.h> <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h>
  <llvm/Transforms/Utils/ScalarEvolutionExpander.h>)

# The worker compiles for any processor.
set(backends
  backend.cpp aarch64/backend.cpp aarch64/emission.cpp aarch64/machine_passes.cpp x86_64/assembly.cpp
  x86_64/backend.cpp x86_64/emission.cpp x86_64/thread_locals.cpp)
list(TRANSFORM backends PREPEND ../processor/)
add_library(halo_backends STATIC ${backends})
target_link_libraries(halo_backends PUBLIC halo_llvm halo_processor)
target_precompile_headers(halo_backends PRIVATE <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h>)

add_executable(halo_worker
  build.cpp emit/debug_info.cpp emit/link.cpp extract/border.cpp extract/eligibility.cpp
  extract/float_choices.cpp extract/float_mode.cpp extract/intrinsics.cpp extract/lines.cpp extract/link_time.cpp
  extract/promises.cpp extract/protections.cpp extract/recursion.cpp extract/restart.cpp extract/section_module.cpp
  extract/stack_wipes.cpp image/doors.cpp image/instrumented_shard.cpp image/optimised_shard.cpp image/router.cpp
  image/shard_calls.cpp
  instrument/counts.cpp instrument/harness.cpp instrument/line_profile.cpp instrument/members.cpp instrument/probes.cpp
  instrument/settings_scan.cpp instrument/timing.cpp instrument/traits.cpp load/as_built.cpp load/calls.cpp
  load/markers.cpp load/module_file.cpp load/names.cpp load/program_file.cpp load/stamps.cpp load/target.cpp main.cpp
  optimize/assumptions.cpp optimize/branch_free.cpp optimize/canaries.cpp optimize/hot_loops.cpp
  optimize/landings.cpp optimize/likeness.cpp
  optimize/notes.cpp optimize/pipeline.cpp optimize/polly_notes.cpp optimize/specialise.cpp
  optimize/thread_locals.cpp sandbox.cpp)
set_target_properties(halo_worker PROPERTIES OUTPUT_NAME halo-worker)
target_link_libraries(halo_worker PRIVATE halo_backends halo_elf halo_loops halo_model PkgConfig::seccomp)
target_precompile_headers(halo_worker PRIVATE
  <llvm/Analysis/LoopInfo.h> <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h> <llvm/Object/ELF.h>)
target_link_options(halo_worker PRIVATE -Wl,--as-needed)
add_dependencies(halo_worker halo_harness)
halo_install(halo_worker lib/halo)
