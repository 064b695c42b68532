#pragma once

#include "shim/plugin/choices.hpp"

namespace halo::plugin {

/// Adds to a module its own IR, a record for each function, and the dormant gates.
void embed(llvm::Module& module, llvm::FunctionAnalysisManager& analyses, Build build);

} // namespace halo::plugin
