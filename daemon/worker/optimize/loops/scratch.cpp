#include "worker/optimize/loops/scratch.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr std::uint64_t largest_array = 1 << 20;
/// A copy has the same place as its array in a block of this size.
constexpr std::uint64_t kept_alignment = 64;

Align alignment_of(const Access& access) {
    const auto* call = dyn_cast<CallBase>(access.getUser());
    return call ? call->getParamAlign(access.getOperandNo()).valueOrOne()
                : getLoadStoreAlignment(access.getUser());
}

bool can_move(Access& access, const Touches& touches) {
    const Footprint footprint = touches.accesses.lookup(&access);
    return footprint.bounded && footprint.stride->isZero() && alignment_of(access) <= kept_alignment &&
           touches.footprints.base_of(access);
}

/// Whether the block is reached in all iterations, or in none.
bool is_uniform(BasicBlock* block, const Loop& loop, const DominatorTree& dominators) {
    for (BasicBlock* above = nullptr; block != loop.getHeader(); block = above) {
        above = dominators.getNode(block)->getIDom()->getBlock();
        const SmallPtrSet<BasicBlock*, 1> around{block};
        const bool is_chosen_once =
            block->getUniquePredecessor() == above && loop.hasLoopInvariantOperands(above->getTerminator());
        if (!is_chosen_once && block != loop.getLoopLatch() &&
            isPotentiallyReachable(above, loop.getLoopLatch(), &around))
            return false;
    }
    return true;
}

/// If a store is sure to write every byte of its footprint, the instruction after which it has.
Instruction* end_of_fill(Access& fill, const Touches& touches, const DominatorTree& dominators) {
    Instruction& store = instruction_of(fill);
    const Footprint footprint = touches.accesses.lookup(&fill);
    if (touches.footprints.known_before(touches.evolution.getSCEV(fill)))
        return &store;
    const Loop* walk = footprint.line();
    const auto* step = walk ? dyn_cast<SCEVConstant>(footprint.period) : nullptr;
    if (!step || step->getAPInt().abs() != footprint.size ||
        walk != touches.loops.getLoopFor(store.getParent()))
        return nullptr;
    BasicBlock* latch = walk->getLoopLatch();
    const SCEV* repeats = touches.evolution.getBackedgeTakenCount(walk);
    return latch && walk->getExitingBlock() == latch && dominators.dominates(store.getParent(), latch) &&
                   touches.footprints.known_before(repeats) &&
                   repeats == touches.evolution.getSymbolicMaxBackedgeTakenCount(walk)
               ? latch->getTerminator()
               : nullptr;
}

/// Whether the access may touch what the fill has written, and comes after that.
bool follows(Access& access, Access& fill, Instruction& end, const Touches& touches,
             const DominatorTree& dominators) {
    ScalarEvolution& evolution = touches.evolution;
    const Footprint filled = touches.accesses.lookup(&fill);
    const Footprint touched = touches.accesses.lookup(&access);
    const auto is_below = [&](const Footprint& a, const Footprint& b) {
        return evolution.isKnownNonNegative(evolution.getMinusSCEV(b.low, a.high));
    };
    if (touches.footprints.base_of(access) != touches.footprints.base_of(fill) || is_below(filled, touched) ||
        is_below(touched, filled))
        return false;
    const Instruction& later = instruction_of(access);
    const auto comes_after = [&](const Instruction& earlier) {
        return earlier.getParent() == later.getParent()
                   ? earlier.comesBefore(&later)
                   : dominators.dominates(earlier.getParent(), later.getParent());
    };
    return comes_after(end) || (comes_after(instruction_of(fill)) && touched.size == filled.size &&
                                touched.size != 0 && evolution.getSCEV(access) == evolution.getSCEV(fill));
}

} // namespace

SmallVector<Scratch, 1> find_scratch(const Touches& touches, const DominatorTree& dominators) {
    SmallVector<Access*> left;
    copy_if(make_first_range(touches.accesses), std::back_inserter(left),
            [&](Access* access) { return can_move(*access, touches); });
    SmallVector<Scratch, 1> found;
    for (Access* fill : SmallVector<Access*>(left)) {
        Instruction* end =
            is_write(*fill) && is_contained(left, fill) ? end_of_fill(*fill, touches, dominators) : nullptr;
        if (!end || !is_uniform(instruction_of(*fill).getParent(), touches.loop, dominators))
            continue;
        Scratch& scratch = found.emplace_back(Scratch{{fill}});
        copy_if(left, std::back_inserter(scratch.accesses),
                [&](Access* access) { return follows(*access, *fill, *end, touches, dominators); });
        erase_if(left, [&](Access* access) { return is_contained(scratch.accesses, access); });
    }
    return found;
}

ScratchCopies::ScratchCopies(const Touches& touches, ArrayRef<Scratch> arrays) {
    Footprints& footprints = touches.footprints;
    IRBuilder<>& builder = footprints.builder;
    size = builder.getInt64(0);
    fit = builder.getTrue();
    for (const Scratch& scratch : arrays) {
        const Footprint filled = touches.accesses.lookup(scratch.accesses.front());
        Value* low = footprints.expand(filled.low);
        Value* high = footprints.expand(filled.high);
        Value* length = builder.CreateSub(high, low);
        fit = builder.CreateAnd(builder.CreateICmpULE(length, builder.getInt64(largest_array)), fit);
        for (Access* access : drop_begin(scratch.accesses)) {
            const Footprint touched = touches.accesses.lookup(access);
            fit = builder.CreateAnd({builder.CreateICmpSLE(low, footprints.expand(touched.low)),
                                     builder.CreateICmpSLE(footprints.expand(touched.high), high), fit});
        }
        Value* base = touches.footprints.base_of(*scratch.accesses.front());
        Value* start = builder.CreateAdd(size, builder.CreateAnd(low, kept_alignment - 1));
        copies_.push_back(
            {&scratch, base,
             builder.CreateAdd(start, builder.CreateSub(builder.CreatePtrToInt(base, low->getType()), low))});
        size = builder.CreateAnd(
            builder.CreateAdd(builder.CreateAdd(start, length), builder.getInt64(kept_alignment - 1)),
            -kept_alignment);
    }
}

void ScratchCopies::use(IRBuilder<>& builder, Value& room) const {
    for (const auto& [scratch, base, offset] : copies_) {
        Value* moved =
            builder.CreateSelect(builder.CreateIsNull(&room), base, builder.CreatePtrAdd(&room, offset));
        for (Access* access : scratch->accesses) {
            IRBuilder<> there(&instruction_of(*access));
            access->set(there.CreatePtrAdd(moved, there.CreatePtrDiff(there.getInt8Ty(), *access, base)));
        }
    }
}

} // namespace halo::worker
