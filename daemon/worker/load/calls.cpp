#include "worker/load/calls.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace halo::worker {

Function* copied_callee(const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    Function* callee = call ? call->getCalledFunction() : nullptr;
    return callee && !callee->isDeclaration() ? callee : nullptr;
}

bool leaves_section(const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    return call && !isa<IntrinsicInst>(call) && !call->isInlineAsm() && !copied_callee(*call);
}

bool is_in_tail_position(const CallBase& call) {
    if (!call.isTailCall())
        return false;
    SmallPtrSet<const BasicBlock*, 8> seen;
    const Instruction* next = call.getNextNode();
    while (isa<BranchInst>(next) && next->getNumSuccessors() == 1 &&
           seen.insert(next->getSuccessor(0)).second)
        next = &*next->getSuccessor(0)->getFirstNonPHIIt();
    const auto* exit = dyn_cast<ReturnInst>(next);
    const Value* result = exit ? exit->getReturnValue() : nullptr;
    return exit && (!result || result == &call || (isa<PHINode>(result) && !call.use_empty()));
}

BasicBlock::iterator point_of_return(CallBase& call) {
    auto* invoke = dyn_cast<InvokeInst>(&call);
    if (!invoke)
        return std::next(call.getIterator());
    BasicBlock* next = invoke->getNormalDest();
    return (next->getSinglePredecessor() ? next : SplitBlockPredecessors(next, call.getParent(), ""))
        ->getFirstInsertionPt();
}

void erase_calls_of(Module& module, StringRef name, function_ref<void(CallInst&)> lower) {
    Function* function = module.getFunction(name);
    if (!function)
        return;
    for (User* user : make_early_inc_range(function->users())) {
        lower(*cast<CallInst>(user));
        cast<CallInst>(user)->eraseFromParent();
    }
    function->eraseFromParent();
}

std::uint64_t bucket_of(std::uint64_t function, unsigned buckets) {
    return function >> 4 & (buckets - 1);
}

Value* bucket_of(IRBuilder<>& builder, Value& function, unsigned buckets) {
    return builder.CreateAnd(builder.CreateLShr(builder.CreatePtrToInt(&function, builder.getInt64Ty()), 4),
                             buckets - 1);
}

} // namespace halo::worker
