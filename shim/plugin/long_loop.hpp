#pragma once

#include <llvm/IR/Instructions.h>
#include <llvm/IR/PassManager.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include <vector>

/// A function that is entered once and then loops for the life of the process never meets its gate again.
/// Such a loop gets a gate of its own, which it meets before each iteration. That includes the first, since
/// an inner loop may have only a few.
///
/// When that gate is set, the loop spills its live values into a struct and calls a stub with it. The
/// embedded IR holds what the stub stands for: the loop as a function that runs a chunk of iterations. To
/// halod that is one more root, called again and again.
namespace halo::plugin {

struct LongLoop {
    using Fields = llvm::DenseMap<const llvm::Value*, unsigned>;
    struct Exit {
        llvm::BasicBlock* block;
        std::vector<llvm::Instruction*> values; ///< its phis, and last its landing pad if it has one
    };

    llvm::Function* function;
    unsigned depth;
    llvm::BasicBlock* preheader;
    llvm::BasicBlock* header;
    llvm::BasicBlock* latch;
    std::vector<llvm::BasicBlock*> blocks;
    std::vector<llvm::Value*> inputs; ///< defined outside the loop
    /// The same, following the replacements that diverting an earlier loop makes.
    std::vector<llvm::WeakTrackingVH> current_inputs;
    std::vector<llvm::PHINode*> carried;
    std::vector<Exit> exits;
    llvm::StructType* state; ///< starts with an abi::LoopControl
    Fields fields;           ///< of `state`, for each value above
};

/// The loops that may run for the life of the process, outer before inner. Leaves them in LCSSA form.
std::vector<LongLoop> find_long_loops(llvm::Module& module, llvm::FunctionAnalysisManager& analyses,
                                      bool before_lto);

/// Whether an instruction means the same in another function's frame.
bool can_move(const llvm::Instruction& instruction);

/// Of a function's attributes, only those that choose how code is generated carry over to a part of it.
void copy_code_generation(const llvm::Function& from, llvm::Function& to);

/// An empty function, to stand for a loop of `holder`.
llvm::Function* make_loop_function(llvm::Function& holder);

/// Makes the loop a function in the embedded copy, to which `to_copy` leads.
llvm::Function* extract(const LongLoop& loop, llvm::ValueToValueMapTy& to_copy);

/// A function beside the loop's own, of the type of `extracted`, that returns abi::NotRun.
llvm::Function* make_stub(llvm::Function& holder, const llvm::Function& extracted);

/// Makes the loop call `stub` while `gate` is set.
void divert(const LongLoop& loop, llvm::Function& stub, llvm::GlobalVariable& gate);

} // namespace halo::plugin
