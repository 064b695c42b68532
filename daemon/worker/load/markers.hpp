#pragma once

#include <llvm/IR/IRBuilder.h>

namespace llvm {
class PassBuilder;
}

/// Stand-ins for what a call did to the code around it. They outlast the call's inlining, and become no
/// machine code.
namespace halo::worker {

/// An attribute of a function that only its canary keeps from being inlined.
inline constexpr char canary_attribute[] = "halo-canary";

void make_free_to_inline(llvm::CallInst& marker);

/// The pointer is in a register or on the stack up to here.
void mark_alive(llvm::IRBuilder<>& builder, llvm::Value& pointer);

/// All earlier stores have happened here, and what `pointers` lead to can be seen by anyone from here on. If
/// it `clobbers`, nothing is known of memory afterwards.
void mark_stores_seen(llvm::IRBuilder<>& builder, llvm::ArrayRef<llvm::Value*> pointers, bool clobbers);

/// Has the pipeline drop the markers that inlining makes needless, and move them out of loops.
void add_marker_passes(llvm::PassBuilder& builder);

/// Turns the markers into what the code generator respects.
void lower_markers(llvm::Module& module);

} // namespace halo::worker
