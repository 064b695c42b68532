#pragma once

namespace llvm {
class Module;
class PassBuilder;
} // namespace llvm

/// A frame's canary is checked when its function returns, and lies between its locals and those of any other
/// function. Plain inlining would give up both.
namespace halo::worker {

/// Has the pipeline allow the inlining of a function with a canary once it has no local in memory. If it
/// `carries` canaries, a function with a few small locals takes one along for each, just behind the local.
void add_canary_pass(llvm::PassBuilder& builder, bool carries);

/// Spells out the carried canaries, but for those that are still in their own frame.
void lower_canaries(llvm::Module& module);

} // namespace halo::worker
