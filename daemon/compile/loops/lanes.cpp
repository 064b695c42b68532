#include "compile/loops/lanes.hpp"

#include "compile/loops/passes.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace halo::compile {
namespace {

constexpr unsigned largest_loop = 1200; // instructions
constexpr unsigned most_conflicts = 64;
constexpr unsigned most_lanes = 64;
/// Each scattered lane is a stream of its own through memory.
constexpr unsigned most_scattered_lanes = 8;

bool is_element(Type* type) {
    return type->isIntegerTy() || type->isPointerTy() || type->isFloatTy() || type->isDoubleTy();
}

/// Intrinsics whose vector form is exact, and needs no library.
bool is_exact(Intrinsic::ID intrinsic) {
    return is_contained({Intrinsic::abs, Intrinsic::smin, Intrinsic::smax, Intrinsic::umin, Intrinsic::umax, Intrinsic::fshl, Intrinsic::fshr, Intrinsic::bswap, Intrinsic::ctpop, Intrinsic::ctlz, Intrinsic::cttz, Intrinsic::sadd_sat, Intrinsic::uadd_sat, Intrinsic::ssub_sat,
                         Intrinsic::usub_sat, Intrinsic::fabs, Intrinsic::copysign, Intrinsic::sqrt, Intrinsic::fma, Intrinsic::floor, Intrinsic::ceil, Intrinsic::trunc, Intrinsic::rint, Intrinsic::nearbyint},
                        intrinsic);
}

/// LLVM's own vectorizer serves an innermost loop that walks along arrays, unless it reads a fixed element of one
/// that it writes: that fails its one test for the whole loop.
bool is_left_to_llvm(const Lanes& lanes) {
    return none_of(lanes.conflicts, [&](const Lanes::Conflict& conflict) {
        const auto base = [&](Instruction* access) {
            return lanes.evolution.getPointerBase(lanes.evolution.getSCEV(getLoadStorePointerOperand(access)));
        };
        return lanes.accesses.lookup(conflict.other).stride->isZero() && base(conflict.store) == base(conflict.other);
    });
}

std::unique_ptr<Lanes> choose(Loop& innermost, FunctionAnalysisManager& analyses, unsigned level) {
    std::unique_ptr<Lanes> best;
    unsigned at = 1;
    for (Loop* loop = &innermost; loop; loop = loop->getParentLoop(), ++at) {
        auto lanes = level == 0 || level == at ? Lanes::analyse(*loop, analyses) : nullptr;
        if (lanes && (!best || lanes->scattered_accesses() < best->scattered_accesses()))
            best = std::move(lanes);
    }
    return level == 0 && best && best->loop.isInnermost() && is_left_to_llvm(*best) ? nullptr : std::move(best);
}

} // namespace

Lanes::Lanes(Loop& loop, FunctionAnalysisManager& analyses)
    : loop(loop), loops(analyses.getResult<LoopAnalysis>(*loop.getHeader()->getParent())),
      evolution(analyses.getResult<ScalarEvolutionAnalysis>(*loop.getHeader()->getParent())),
      footprints(loop, evolution, [this](const Value* value) { return varies(value); }) {}

std::unique_ptr<Lanes> Lanes::analyse(Loop& loop, FunctionAnalysisManager& analyses) {
    Function& function = *loop.getHeader()->getParent();
    const DominatorTree& dominators = analyses.getResult<DominatorTreeAnalysis>(function);
    if (!loop.isLoopSimplifyForm() || loop.getExitingBlock() != loop.getLoopLatch() || !loop.getExitBlock() ||
        !isa<BranchInst>(loop.getLoopLatch()->getTerminator()) || !loop.isLCSSAForm(dominators))
        return nullptr;
    auto lanes = std::make_unique<Lanes>(loop, analyses);
    if (!lanes->find_counters())
        return nullptr;
    lanes->find_varying();
    unsigned size = 0;
    for (const BasicBlock* block : loop.blocks()) {
        size += block->size();
        if (size > largest_loop || !all_of(*block, [&](const Instruction& each) { return lanes->can_widen(each); }))
            return nullptr;
    }
    return lanes->find_conflicts(analyses.getResult<AAManager>(function), dominators) ? std::move(lanes) : nullptr;
}

bool Lanes::find_counters() {
    last_iteration = evolution.getBackedgeTakenCount(&loop);
    if (!footprints.known_before(last_iteration) || last_iteration->getType()->getScalarSizeInBits() > 64)
        return false;
    return all_of(loop.getHeader()->phis(), [&](PHINode& phi) {
        const auto* recurrence = evolution.isSCEVable(phi.getType()) ? dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(&phi)) : nullptr;
        return recurrence && recurrence->getLoop() == &loop && recurrence->isAffine() &&
               footprints.known_before(steps[&phi] = recurrence->getOperand(1));
    });
}

void Lanes::find_varying() {
    SmallVector<const Value*> pending(make_first_range(steps));
    while (!pending.empty())
        if (const Value* value = pending.pop_back_val(); varying_.insert(value).second)
            copy_if(value->users(), std::back_inserter(pending), [&](const User* user) { return loop.contains(cast<Instruction>(user)); });
}

bool Lanes::can_widen(const Instruction& instruction) const {
    if (is_annotation(instruction) || &instruction == loop.getLoopLatch()->getTerminator())
        return true;
    if (instruction.isTerminator())
        return isa<BranchInst, SwitchInst>(instruction) && !varies(&instruction);
    if (instruction.isVolatile() || instruction.isAtomic() || isa<AllocaInst>(instruction))
        return false;
    if (const auto* store = dyn_cast<StoreInst>(&instruction))
        return varies(store->getPointerOperand()) && is_element(store->getValueOperand()->getType());
    if (!isa<LoadInst>(instruction) && (instruction.mayReadOrWriteMemory() || instruction.mayHaveSideEffects()))
        return false;
    if (!varies(&instruction))
        return true;
    if (const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction))
        return is_element(instruction.getType()) && is_exact(intrinsic->getIntrinsicID());
    return is_element(instruction.getType()) && instruction.getOpcode() != Instruction::FRem &&
           all_of(instruction.operand_values(), [](const Value* operand) { return is_element(operand->getType()); }) &&
           isa<LoadInst, PHINode, BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst, GetElementPtrInst, FreezeInst>(instruction);
}

/// The pointers to the rows can be read ahead if the loop is sure to read them all, and nothing changes them.
bool Lanes::can_scan_rows(LoadInst& row, AAResults& aliases, const DominatorTree& dominators) {
    const auto* table = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(row.getPointerOperand()));
    const Loop* walk = table ? table->getLoop() : nullptr;
    return table && table->isAffine() && loop.contains(walk) && walk == loops.getLoopFor(row.getParent()) &&
           all_of(table->operands(), [&](const SCEV* each) { return footprints.known_before(each); }) &&
           footprints.known_before(evolution.getBackedgeTakenCount(walk)) && walk->getLoopLatch() &&
           walk->getExitingBlock() == walk->getLoopLatch() && dominators.dominates(row.getParent(), walk->getLoopLatch()) &&
           dominators.dominates(walk->getHeader(), loop.getLoopLatch()) && all_of(accesses, [&](const auto& entry) {
               return !isa<StoreInst>(entry.first) || never_overlap(*entry.first, row, loop, aliases);
           });
}

bool Lanes::find_conflicts(AAResults& aliases, const DominatorTree& dominators) {
    for (BasicBlock* block : loop.blocks())
        for (Instruction& instruction : *block)
            if (isa<LoadInst, StoreInst>(instruction))
                accesses[&instruction] = footprints.of(instruction);

    SmallPtrSet<Instruction*, 8> paired;
    for (const auto& [store, written] : accesses) {
        if (!isa<StoreInst>(store))
            continue;
        if (!written.bounded || !written.regular || !footprints.whole(written).bounded)
            return false;
        for (const auto& [other, touched] : accesses) {
            if (paired.contains(other) || (other != store && never_overlap(*store, *other, loop, aliases)))
                continue;
            const bool rows = touched.row && can_scan_rows(*touched.row, aliases, dominators);
            if (!touched.bounded && !rows)
                return false;
            const auto size = [&](const Footprint& each) { return evolution.getMinusSCEV(each.high, each.low); };
            const bool alike = size(written) == size(touched) || isa<SCEVConstant>(evolution.getMinusSCEV(written.low, touched.low));
            conflicts.push_back({store, other, touched.bounded && written.stride == touched.stride && alike});
        }
        paired.insert(store);
    }
    return !conflicts.empty() && conflicts.size() <= most_conflicts;
}

bool Lanes::is_contiguous(Instruction& access) const {
    const Footprint footprint = accesses.lookup(&access);
    const auto* stride = dyn_cast<SCEVConstant>(footprint.stride);
    return footprint.regular && stride && stride->getAPInt() * 8 == access.getDataLayout().getTypeSizeInBits(getLoadStoreType(&access)).getFixedValue();
}

unsigned Lanes::scattered_accesses() const {
    return count_if(make_first_range(accesses), [&](Instruction* access) {
        return loops.getLoopFor(access->getParent())->isInnermost() && varies(getLoadStorePointerOperand(access)) &&
               !is_contiguous(*access);
    });
}

unsigned Lanes::element_bits() const {
    unsigned bits = 16; // bytes are nearly always widened to compute with
    for (const Value* value : varying_) {
        Type* type = isa<StoreInst>(value) ? getLoadStoreType(value) : value->getType();
        if (isa<LoadInst, StoreInst>(value) || type->isFloatingPointTy())
            bits = std::max(bits, type->getScalarSizeInBits());
    }
    return PowerOf2Ceil(bits);
}

void run_in_lockstep(Function& function, FunctionAnalysisManager& analyses, LockstepOptions options) {
    const unsigned register_bits = analyses.getResult<TargetIRAnalysis>(function).getRegisterBitWidth(TargetTransformInfo::RGK_FixedWidthVector);
    SmallVector<BasicBlock*> innermost;
    for (const Loop* loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder())
        if (loop->isInnermost())
            innermost.push_back(loop->getHeader());

    SmallPtrSet<BasicBlock*, 32> done;
    for (BasicBlock* header : innermost) {
        Loop& loop = *analyses.getResult<LoopAnalysis>(function).getLoopFor(header);
        auto lanes = done.contains(header) ? nullptr : choose(loop, analyses, options.level);
        if (!lanes)
            continue;
        const unsigned per_register = std::max(register_bits / lanes->element_bits(), 2U);
        unsigned widest = std::min(per_register * options.registers, lanes->scattered_accesses() ? most_scattered_lanes : most_lanes);
        if (const unsigned most = lanes->evolution.getSmallConstantMaxTripCount(&lanes->loop))
            widest = std::min(widest, bit_floor(most));
        if (widest < 2)
            continue;
        done.insert_range(lanes->loop.blocks());
        widen(*lanes, widest, std::min(widest, std::max(per_register / 2, 2U)));
        lanes.reset();
        analyses.invalidate(function, PreservedAnalyses::none());
    }
}

} // namespace halo::compile
