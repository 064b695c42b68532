#include "shim/plugin/choices.hpp"

#include "shim/abi/choices.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace halo::plugin {

void note_choices(Module& module, Module& copy, FunctionAnalysisManager& analyses, Build build) {
    if (build.is_optimized)
        copy.addModuleFlag(Module::Max, abi::optimized_flag, 1);
    if (build.before_lto)
        copy.addModuleFlag(Module::Max, abi::lto_flag, 1);
    // All functions share one table of vector forms.
    Function& any = *find_if(module, [](const Function& each) { return !each.isDeclaration(); });
    const TargetLibraryInfo& library = analyses.getResult<TargetLibraryAnalysis>(any);
    const auto has_vector_form = [&](const Instruction& instruction) {
        const auto* call = dyn_cast<CallBase>(&instruction);
        const Function* callee = call ? call->getCalledFunction() : nullptr;
        return callee && (library.isFunctionVectorizable(callee->getName()) ||
                          call->hasFnAttr("vector-function-abi-variant"));
    };
    for (Function& function : copy)
        if (any_of(instructions(function), has_vector_form))
            function.addFnAttr(abi::vector_library_attribute);
}

} // namespace halo::plugin
