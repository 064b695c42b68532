#include "worker/instrument/timing.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr unsigned most_followed_values = 64;

bool steps_from(const Value* next, const PHINode& counter) {
    const auto* step = dyn_cast<Instruction>(next);
    return step &&
           is_contained<unsigned>({Instruction::Add, Instruction::Sub, Instruction::GetElementPtr},
                                  step->getOpcode()) &&
           is_contained(step->operand_values(), &counter);
}

/// Whether a value goes up or down with a loop's iterations.
bool counts(const Value* value, const Loop& loop, unsigned depth = 0) {
    if (const auto* phi = dyn_cast<PHINode>(value))
        return phi->getParent() == loop.getHeader() &&
               any_of(phi->incoming_values(), [&](const Value* next) { return steps_from(next, *phi); });
    const auto* instruction = dyn_cast<Instruction>(value);
    return depth < 3 && instruction &&
           (isa<CastInst, GetElementPtrInst>(value) || instruction->getOpcode() == Instruction::Add ||
            instruction->getOpcode() == Instruction::Sub) &&
           any_of(
               instruction->operand_values(),
               [&](const Value* each) { return counts(each, loop, depth + 1); });
}

bool ends(const Loop& loop, const Value& test, unsigned depth = 0) {
    using namespace PatternMatch;
    return any_of(test.users(), [&](const User* user) {
        const auto* branch = dyn_cast<BranchInst>(user);
        return branch ? loop.contains(branch) && loop.isLoopExiting(branch->getParent())
                      : depth < 2 && match(user, m_LogicalOp()) && ends(loop, *user, depth + 1);
    });
}

bool is_loop_bound(const ICmpInst& test, const LoopInfo& loops) {
    const Loop* loop = loops.getLoopFor(test.getParent());
    return loop && ends(*loop, test) &&
           any_of(test.operand_values(), [&](const Value* side) { return counts(side, *loop); });
}

bool reveals(const Use& use, const LoopInfo& loops) {
    const auto* user = cast<Instruction>(use.getUser());
    if (const auto* test = dyn_cast<ICmpInst>(user))
        return is_loop_bound(*test, loops);
    // The default case tells only which values it was not.
    if (const auto* choice = dyn_cast<SwitchInst>(user))
        return choice->defaultDestUnreachable() || use->getType()->getIntegerBitWidth() <= 8;
    if (isa<LoadInst, StoreInst, MemIntrinsic>(user) && use->getType()->isPointerTy())
        return !isa<StoreInst>(user) || use.getOperandNo() == StoreInst::getPointerOperandIndex();
    return isa<BranchInst, GetElementPtrInst>(user) || (user->isIntDivRem() && use.getOperandNo() == 1) ||
           is_size_of_copy(use);
}

/// Whether the result tells the operand, given the other one.
bool keeps_all_bits(const Use& use) {
    const auto* user = cast<Instruction>(use.getUser());
    switch (user->getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Mul:
    case Instruction::SExt:
    case Instruction::ZExt:
    case Instruction::PtrToInt:
    case Instruction::Freeze:
    case Instruction::PHI:
        return true;
    case Instruction::Shl:
        return use.getOperandNo() == 0 && isa<ConstantInt>(user->getOperand(1)) &&
               cast<ConstantInt>(user->getOperand(1))->getLimitedValue() <= 8;
    case Instruction::AShr:
    case Instruction::LShr:
    case Instruction::SDiv:
    case Instruction::UDiv:
        return use.getOperandNo() == 0 && user->isExact();
    case Instruction::Trunc:
        return user->hasNoSignedWrap() || user->hasNoUnsignedWrap();
    default:
        // LLVM bounds a loop that runs at least once by max(n, 1).
        const auto* limit = dyn_cast<MinMaxIntrinsic>(user);
        return limit && is_contained({Intrinsic::smax, Intrinsic::umax}, limit->getIntrinsicID()) &&
               isa<Constant>(limit->getRHS());
    }
}

/// Moves from a use to before the loops around it, as far as each of their iterations reaches it.
BasicBlock* before_loops(BasicBlock* block, const BasicBlock* home, const LoopInfo& loops,
                         const DominatorTree& dominators) {
    const Loop* loop = loops.getLoopFor(block);
    if (loop && loop->getLoopLatch() && !dominators.dominates(block, loop->getLoopLatch()))
        return block;
    for (; loop && !loop->contains(home); loop = loops.getLoopFor(block))
        block = dominators.getNode(loop->getHeader())->getIDom()->getBlock();
    return block;
}

} // namespace

Instruction* where_timing_reveals(Value& value, const LoopInfo& loops, const DominatorTree& dominators) {
    Instruction* first = &*point_after(value);
    BasicBlock* home = first->getParent();
    BasicBlock* common = nullptr;
    SetVector<Value*> whole;
    whole.insert(&value);
    for (std::size_t i = 0; i < whole.size() && i < most_followed_values; ++i) {
        for (const Use& use : whole[i]->uses()) {
            BasicBlock* block = cast<Instruction>(use.getUser())->getParent();
            if (!reveals(use, loops)) {
                if (keeps_all_bits(use))
                    whole.insert(use.getUser());
            } else if (dominators.isReachableFromEntry(block) && dominators.dominates(home, block)) {
                block = before_loops(block, home, loops, dominators);
                common = common ? dominators.findNearestCommonDominator(common, block) : block;
            }
        }
    }
    return !common ? nullptr : common == home ? first : common->getTerminator();
}

bool is_size_of_copy(const llvm::Use& use) {
    const auto* call = dyn_cast<CallBase>(use.getUser());
    return call && use.getOperandNo() == 2 &&
           (isa<MemIntrinsic>(call) || is_contained({"memcmp", "bcmp"}, call->getCalledOperand()->getName()));
}

BasicBlock::iterator point_after(Value& source) {
    if (auto* instruction = dyn_cast<Instruction>(&source))
        return std::next(instruction->getIterator());
    return cast<Argument>(source).getParent()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
}

} // namespace halo::worker
