#pragma once

#include <llvm/IR/Instructions.h>
#include <llvm/IR/PassManager.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include <optional>
#include <vector>

/// An interpreter's main function is entered once for a whole script, so its loop needs a gate as a long loop
/// does. But such a function is often part of a recursion, and its frame must not grow. So the loop passes
/// its few live values in registers to a helper, and only the helper has a state in its frame.
///
/// What the stub stands for is the whole rest of the function, from the top of the loop.
namespace halo::plugin {

struct DispatchLoop {
    llvm::Function* function;
    /// All ways into the loop pass it, and so do those of its iterations that are dear enough to hide a
    /// check. It has only phis, which are the carried values.
    llvm::BasicBlock* top;
    std::vector<llvm::BasicBlock*> blocks; ///< all that `top` leads to
    std::vector<llvm::Value*> inputs;      ///< defined before it
    /// Defined before it too, but made again in the copy: constant offsets from inputs, and locals that are
    /// dead at the top. Each follows its operands.
    std::vector<llvm::Instruction*> remade;
};

/// Adds the block `top` to a function that has such a loop.
std::optional<DispatchLoop> find_dispatch_loop(llvm::Function& function,
                                               llvm::FunctionAnalysisManager& analyses);

/// Makes the rest of the function a function of its own in the embedded copy, to which `to_copy` leads.
llvm::Function* extract(const DispatchLoop& loop, llvm::ValueToValueMapTy& to_copy);

/// Makes the loop call `stub` while `gate` is set.
void divert(const DispatchLoop& loop, llvm::Function& stub, llvm::GlobalVariable& gate);

} // namespace halo::plugin
