#pragma once

#include <llvm/IR/PassManager.h>

namespace halo::plugin {

struct Build {
    bool is_optimized;
    bool before_lto;
};

/// Notes in a module's embedded copy what abi/choices.hpp describes.
void note_choices(llvm::Module& module, llvm::Module& copy, llvm::FunctionAnalysisManager& analyses,
                  Build build);

} // namespace halo::plugin
