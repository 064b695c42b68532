#pragma once

#include "worker/extract/section_module.hpp"

#include <llvm/IR/IRBuilder.h>

/// Ways out for new code that finds it does not fit a call.
namespace halo::worker {

/// A new block that adds to the image's first counter, with `builder` left at the end of that.
llvm::BasicBlock* count_miss(SectionModule& section, llvm::Function& function, llvm::IRBuilder<>& builder);

/// Ends the builder's block by passing its function's arguments on to one with the same interface.
void jump_to(llvm::FunctionCallee target, llvm::CallInst::TailCallKind kind, llvm::IRBuilder<>& builder);

/// A new block that counts a miss, and leaves the whole call to the member's original code.
/// For the root that is a jump, since a recursion may pass through it at each level.
llvm::BasicBlock* restart_in_original(SectionModule& section, const SectionModule::Member& member);

/// Says how many iterations a loop's copy runs before it returns to the original code.
void set_chunk(llvm::Function& function, std::uint64_t iterations);

} // namespace halo::worker
