#pragma once

#include <llvm/IR/Function.h>

namespace halo::worker {

/// Real programs work for reasons that their IR does not state: the compiler could not see into another file,
/// did not optimize, or did not know a value. This states them, so that new code keeps them.
void keep_as_built(llvm::Function& function);

/// Drops each llvm.assume.
void forget_assumptions(llvm::Function& function);

} // namespace halo::worker
