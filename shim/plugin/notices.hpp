#pragma once

#include <llvm/IR/PassManager.h>

namespace halo::plugin {

/// Has the few calls that change what is safe in a process tell the runtime first: see abi::Notice.
void add_notices(llvm::Module& module, llvm::FunctionAnalysisManager& analyses);

/// Leaves abi::float_environment_section in a file that changes or reads the floating-point environment.
void mark_float_environment(llvm::Module& module);

} // namespace halo::plugin
