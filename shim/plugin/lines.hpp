#pragma once

#include <llvm/IR/Module.h>

namespace halo::plugin {

/// Replaces a module's debug information, if it has any, with the little that Halo uses: each instruction's
/// function and line, and the names of the integers that might be settings. The code is left as it is.
void keep_only_lines(llvm::Module& module);

/// Gives `load` the name of the variable that holds `original`, if it has one.
void name_after(llvm::Instruction& load, llvm::Value& original);

} // namespace halo::plugin
