#include "worker/load/as_built.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// A callee with more bytes of locals keeps its own frame, which a deep recursion above it does not repeat.
constexpr unsigned most_inlined_locals = 512;

/// Finds the values that a loop carries from one iteration to the next, such as its counters.
class Progress {
public:
    explicit Progress(const Loop& loop) : loop_(loop) {}

    bool feeds(const Value* value) {
        const auto* instruction = dyn_cast<Instruction>(value);
        if (!instruction || !loop_.contains(instruction))
            return false;
        // A value that is met again while it is being judged depends on itself.
        if (const auto [known, added] = verdicts_.try_emplace(value, true); !added)
            return known->second;
        const bool verdict =
            any_of(instruction->operand_values(), [&](const Value* each) { return feeds(each); }) ||
            (isa<LoadInst>(value) && is_stored_to(instruction->getOperand(0)));
        return verdicts_[value] = verdict;
    }

private:
    bool is_stored_to(const Value* address) {
        return !isa<ConstantData>(address) && any_of(address->users(), [&](const User* user) {
            const auto* store = dyn_cast<StoreInst>(user);
            return store && store->getPointerOperand() == address && loop_.contains(store) &&
                   feeds(store->getValueOperand());
        });
    }

    const Loop& loop_;
    DenseMap<const Value*, bool> verdicts_;
};

bool has_call(const Loop& loop) {
    return any_of(loop.blocks(), [](const BasicBlock* block) {
        return any_of(
            *block, [](const Instruction& each) { return isa<CallBase>(each) && !isa<IntrinsicInst>(each); });
    });
}

/// A loop that only a change in memory can end may be waiting for another thread to set a plain variable.
/// With its calls inlined, it must still read that each time.
void keep_waits(Function& function) {
    const LoopInfo loops((DominatorTree(function)));
    for (const Loop* loop : loops.getLoopsInPreorder()) {
        SmallVector<BasicBlock*> exiting;
        loop->getExitingBlocks(exiting);
        Progress progress(*loop);
        const auto counts = [&](const BasicBlock* block) {
            const Instruction* exit = block->getTerminator();
            return !isa<CallBase>(exit) && progress.feeds(exit->getOperand(0));
        };
        if ((function.hasOptNone() || has_call(*loop)) && none_of(exiting, counts))
            IRBuilder<>(&*loop->getHeader()->getFirstInsertionPt())
                .CreateFence(AtomicOrdering::SequentiallyConsistent, SyncScope::SingleThread);
    }
}

/// A call that goes on to a shared return would no longer be a jump once that block had a counter in it.
void keep_tail_calls(Function& function) {
    for (BasicBlock& block : make_early_inc_range(function)) {
        auto* exit = dyn_cast<ReturnInst>(block.getFirstNonPHIIt());
        if (!exit || block.isEntryBlock() || block.hasAddressTaken())
            continue;
        for (BasicBlock* from : to_vector(predecessors(&block))) {
            const auto* call = dyn_cast_or_null<CallInst>(from->getTerminator()->getPrevNode());
            if (call && call->isTailCall() && isa<BranchInst>(from->getTerminator()) &&
                from->getSingleSuccessor())
                FoldReturnIntoUncondBranch(exit, &block, from);
        }
        if (pred_empty(&block))
            block.eraseFromParent();
    }
}

/// A local that the original kept in memory has its latest value after a longjmp, volatile or not.
void keep_locals_in_memory(Function& function) {
    for (Instruction& local : make_early_inc_range(function.getEntryBlock())) {
        if (!isa<AllocaInst>(local))
            continue;
        IRBuilder<> builder(local.getNextNode());
        builder
            .CreateCall(
                InlineAsm::get(FunctionType::get(builder.getVoidTy(), local.getType(), false), "", "r", true),
                &local)
            ->setDoesNotThrow();
    }
}

/// The CPU takes a shift's count modulo the width. A vector shift, or a count that has become a constant,
/// does not.
void wrap_shift_counts(Function& function) {
    for (Instruction& shift : instructions(function))
        if (shift.isShift() && !isa<Constant>(shift.getOperand(1)) &&
            (shift.getType()->isIntegerTy(32) || shift.getType()->isIntegerTy(64)))
            shift.setOperand(1, IRBuilder<>(&shift).CreateAnd(shift.getOperand(1),
                                                              shift.getType()->getIntegerBitWidth() - 1));
}

/// The optimizer would take the body of such a function for an idiom, and replace it with a call of itself.
bool implements_an_idiom(const Module& module) {
    return any_of(ArrayRef<StringRef>{"memset", "memcpy", "memmove", "memcmp", "bcmp", "strlen", "calloc"},
                  [&](StringRef name) {
                      const GlobalValue* own = module.getNamedValue(name);
                      return own && !own->isDeclaration();
                  });
}

} // namespace

void forget_assumptions(Function& function) {
    for (Instruction& instruction : make_early_inc_range(instructions(function)))
        if (isa<AssumeInst>(instruction))
            instruction.eraseFromParent();
}

void keep_as_built(Function& function) {
    // The build's callers never saw these, and Polly draws wrong conclusions from some.
    forget_assumptions(function);
    // From here on, a select has weights only if its choice is no secret.
    for (Instruction& instruction : instructions(function))
        if (isa<SelectInst>(instruction))
            instruction.setMetadata(LLVMContext::MD_prof, nullptr);
    keep_tail_calls(function);
    keep_waits(function);
    wrap_shift_counts(function);
    if (function.callsFunctionThatReturnsTwice())
        keep_locals_in_memory(function);
    if (implements_an_idiom(*function.getParent()))
        function.addFnAttr("no-builtins");
    function.addFnAttr("inline-max-stacksize", std::to_string(most_inlined_locals));
}

} // namespace halo::worker
