#include "worker/optimize/loops/passes.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/Passes/PassBuilder.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// Runs a transformation that may add functions to the module on each function that is there already.
struct EachFunction : PassInfoMixin<EachFunction> {
    PreservedAnalyses run(Module& module, ModuleAnalysisManager& analyses) const {
        auto& functions = analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager();
        for (Function* function : SmallVector<Function*>(make_pointer_range(module)))
            if (!function->isDeclaration())
                transform(*function, functions);
        return PreservedAnalyses::none();
    }

    std::function<void(Function&, FunctionAnalysisManager&)> transform;
};

} // namespace

void remark_on(const Loop& loop, StringRef name, unsigned lanes) {
    OptimizationRemark remark(remarking_pass, name, loop.getStartLoc(), loop.getHeader());
    remark << OptimizationRemark::Argument("Lanes", lanes);
    loop.getHeader()->getContext().diagnose(remark);
}

void add_loop_passes(ModulePassManager& passes, PassBuilder& builder, bool hoist, LockstepOptions options) {
    if (hoist) {
        passes.addPass(EachFunction{.transform = hoist_settings});
        passes.addPass(createModuleToFunctionPassAdaptor(
            builder.buildFunctionSimplificationPipeline(OptimizationLevel::O3, ThinOrFullLTOPhase::None)));
    }
    const auto add = [&](auto transform) {
        cantFail(builder.parsePassPipeline(passes, "function(loop(loop-rotate),loop-simplify,lcssa)"));
        passes.addPass(EachFunction{.transform = [=](Function& function, FunctionAnalysisManager& analyses) {
            transform(function, analyses, options);
        }});
        cantFail(builder.parsePassPipeline(passes, "function(adce,early-cse,instcombine<no-verify-fixpoint>,"
                                                   "simplifycfg,loop-mssa(licm),gvn,dse,adce)"));
    };
    if (options.threads != 0)
        add(share_loops);
    if (options.jam != 0)
        add(jam_loops);
    if (options.registers != 0)
        add(run_in_lockstep);
}

} // namespace halo::worker
