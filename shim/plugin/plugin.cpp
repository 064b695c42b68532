// The clang pass plugin. It runs after the simplification pipeline, when inlining is done and the calling
// conventions of internal functions are final, so the embedded IR and the machine code agree on every
// interface.

#include "shim/plugin/embed.hpp"
#include "shim/plugin/split_sums.hpp"

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Transforms/Utils/AddDiscriminators.h>

using namespace llvm;

namespace {

struct HaloPass : PassInfoMixin<HaloPass> {
    explicit HaloPass(halo::plugin::Build build) : build(build) {}

    PreservedAnalyses run(Module& module, ModuleAnalysisManager& analyses) const {
        auto& functions = analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager();
        halo::plugin::embed(module, functions, build);
        return PreservedAnalyses::none();
    }

    static bool isRequired() { return true; }

    halo::plugin::Build build;
};

void register_pass(PassBuilder& builder) {
    if (PassInstrumentationCallbacks* callbacks = builder.getPassInstrumentationCallbacks())
        halo::plugin::watch_for_split_sums(*callbacks);
    // This numbers the blocks that share a line, as a later build with an exported profile will.
    builder.registerPipelineStartEPCallback([](ModulePassManager& passes, OptimizationLevel) {
        passes.addPass(createModuleToFunctionPassAdaptor(AddDiscriminatorsPass()));
    });
    builder.registerOptimizerEarlyEPCallback(
        [](ModulePassManager& passes, OptimizationLevel level, ThinOrFullLTOPhase phase) {
            passes.addPass(HaloPass({.is_optimized = level != OptimizationLevel::O0,
                                     .before_lto = phase != ThinOrFullLTOPhase::None}));
        });
}

} // namespace

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo llvmGetPassPluginInfo() {
    return {LLVM_PLUGIN_API_VERSION, "halo", HALO_VERSION, register_pass};
}
