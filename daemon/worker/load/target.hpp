#pragma once

#include "model/job.hpp"

#include <llvm/IR/Module.h>

namespace halo::worker {

bool has_feature(const llvm::Function& function, llvm::StringRef feature);
bool has_fma(const llvm::Function& function);

/// Spells out how the original build fused, converted and called libm, so that no CPU or constant changes a
/// result.
void pin_float_results(llvm::Function& function);

Processor host_processor();

/// Applies the knobs that choose the CPU and that free floating-point arithmetic.
void retarget(llvm::Module& module, const Job& job);

} // namespace halo::worker
