#pragma once

#include <llvm/Analysis/LoopInfo.h>

namespace halo::worker {

/// Constant-time code never lets a secret bound a loop, steer a branch, divide or form an address. A value
/// that does one of these, with all its bits, is therefore taken to be none.
///
/// Returns the place from which the build's timing depends on the whole of `value`, or null if there is none.
llvm::Instruction* where_timing_reveals(llvm::Value& value, const llvm::LoopInfo& loops,
                                        const llvm::DominatorTree& dominators);

/// Whether an operand is the number of bytes to copy, fill or compare.
bool is_size_of_copy(const llvm::Use& use);

/// The first place where a candidate's value can be looked at.
llvm::BasicBlock::iterator point_after(llvm::Value& source);

} // namespace halo::worker
