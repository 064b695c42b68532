#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstrTypes.h>

namespace halo::worker {

/// The callee, if it has a body in the call's module.
llvm::Function* copied_callee(const llvm::Instruction& instruction);

/// Whether an instruction calls code that is neither in its module nor an intrinsic or assembly.
bool leaves_section(const llvm::Instruction& instruction);

/// Whether a call can be a jump, as long as nothing is put after it.
bool is_in_tail_position(const llvm::CallBase& call);

/// The first place that is reached only when the call has returned. May split an edge.
llvm::BasicBlock::iterator point_of_return(llvm::CallBase& call);

/// Has `lower` look at each call of the function of this name, and then erases the call. The function goes
/// too.
void erase_calls_of(llvm::Module& module, llvm::StringRef name,
                    llvm::function_ref<void(llvm::CallInst&)> lower);

/// Spreads functions over some buckets, whose number is a power of two. It takes the bits of an address above
/// the usual alignment and within a page, which are the same in the file and in every process.
inline constexpr unsigned most_buckets = 256;
std::uint64_t bucket_of(std::uint64_t function, unsigned buckets);
llvm::Value* bucket_of(llvm::IRBuilder<>& builder, llvm::Value& function, unsigned buckets);

} // namespace halo::worker
