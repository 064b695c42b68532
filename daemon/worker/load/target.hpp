#pragma once

#include "model/job.hpp"

#include <llvm/IR/Module.h>

namespace halo::worker {

/// Spells out how the original build fused, converted and called libm, so that no CPU or constant changes a
/// result.
void pin_float_results(llvm::Function& function, bool was_optimized);

/// The first call must come before the sandbox.
const Processor& host_processor();

/// Applies the knobs that choose the CPU and that free floating-point arithmetic.
void retarget(llvm::Module& module, const Job& job);

} // namespace halo::worker
