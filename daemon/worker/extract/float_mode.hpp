#pragma once

#include "worker/extract/section_module.hpp"

/// New code folds and lowers floating-point operations for the default mode: round to nearest, keep
/// denormals, and trap on nothing. Any code in the process may set another, at any time.
namespace halo::worker {

bool computes_with_floats(const llvm::Instruction& instruction);
FloatUse float_use(const llvm::Function& function);

/// Makes the root leave each call that comes in another mode to the original code, if any member computes
/// with floats.
void require_default_mode(SectionModule& section);

/// Makes such a section set a counter if a call returns to it in another mode.
void watch_mode(SectionModule& section, std::size_t counter);
/// The same for one function, which sets the byte `flag`. If it watches `at_entry`, it relies on no other
/// function to.
void watch_mode(llvm::Function& function, FloatUse use, llvm::Constant& flag, bool at_entry);

} // namespace halo::worker
