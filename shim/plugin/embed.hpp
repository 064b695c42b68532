#pragma once

#include <llvm/IR/PassManager.h>

namespace halo::plugin {

/// Adds to a module its own IR, a record for each function, and the dormant gates.
void embed(llvm::Module& module, llvm::FunctionAnalysisManager& analyses, bool before_lto);

} // namespace halo::plugin
