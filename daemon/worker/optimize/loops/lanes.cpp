#include "worker/optimize/loops/lanes.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr unsigned largest_loop = 1200; // instructions
constexpr unsigned most_conflicts = 64;

bool is_element(Type* type) {
    return type->isIntegerTy() || type->isPointerTy() || type->isFloatTy() || type->isDoubleTy();
}

/// Intrinsics whose vector form is exact, and needs no library.
bool is_exact(Intrinsic::ID intrinsic) {
    return is_contained({Intrinsic::abs,      Intrinsic::smin,     Intrinsic::smax,     Intrinsic::umin,
                         Intrinsic::umax,     Intrinsic::fshl,     Intrinsic::fshr,     Intrinsic::bswap,
                         Intrinsic::ctpop,    Intrinsic::ctlz,     Intrinsic::cttz,     Intrinsic::sadd_sat,
                         Intrinsic::uadd_sat, Intrinsic::ssub_sat, Intrinsic::usub_sat, Intrinsic::fabs,
                         Intrinsic::copysign, Intrinsic::sqrt,     Intrinsic::fma,      Intrinsic::floor,
                         Intrinsic::ceil,     Intrinsic::trunc,    Intrinsic::rint,     Intrinsic::nearbyint},
                        intrinsic);
}

/// Whether it does the same on any thread, and touches no memory but what a footprint describes.
bool can_share(const Instruction& instruction) {
    if (const auto* call = dyn_cast<IntrinsicInst>(&instruction))
        return is_annotation(*call) || (isa<MemIntrinsic>(call) && !call->isVolatile()) ||
               (isTriviallyVectorizable(call->getIntrinsicID()) && call->doesNotAccessMemory());
    if (instruction.isTerminator())
        return isa<BranchInst, SwitchInst>(instruction);
    return !instruction.isVolatile() && !instruction.isAtomic() &&
           !isa<CallBase, AllocaInst, VAArgInst>(instruction);
}

} // namespace

Lanes::Lanes(Loop& loop, Form form, FunctionAnalysisManager& analyses)
    : loop(loop), form(form), loops(analyses.getResult<LoopAnalysis>(*loop.getHeader()->getParent())),
      evolution(analyses.getResult<ScalarEvolutionAnalysis>(*loop.getHeader()->getParent())),
      footprints(loop, evolution, [this](const Value* value) { return varies(value); }) {
    footprints.bounds_triangles = form == Form::Threads;
}

std::unique_ptr<Lanes> Lanes::analyse(Loop& loop, Form form, FunctionAnalysisManager& analyses) {
    Function& function = *loop.getHeader()->getParent();
    const DominatorTree& dominators = analyses.getResult<DominatorTreeAnalysis>(function);
    if (!loop.isLoopSimplifyForm() || loop.getExitingBlock() != loop.getLoopLatch() || !loop.getExitBlock() ||
        !isa<BranchInst>(loop.getLoopLatch()->getTerminator()) || !loop.isLCSSAForm(dominators))
        return nullptr;
    auto lanes = std::make_unique<Lanes>(loop, form, analyses);
    if (!lanes->find_counters())
        return nullptr;
    lanes->find_varying();
    unsigned size = 0;
    for (const BasicBlock* block : loop.blocks()) {
        size += block->size();
        if (size > largest_loop || !all_of(*block, [&](const Instruction& each) {
                return form == Form::Threads ? can_share(each) : lanes->can_widen(each);
            }))
            return nullptr;
    }
    return lanes->find_conflicts(analyses.getResult<AAManager>(function), dominators) ? std::move(lanes)
                                                                                      : nullptr;
}

bool Lanes::find_counters() {
    last_iteration = evolution.getBackedgeTakenCount(&loop);
    if (!footprints.known_before(last_iteration) || last_iteration->getType()->getScalarSizeInBits() > 64)
        return false;
    return all_of(loop.getHeader()->phis(), [&](PHINode& phi) {
        const auto* recurrence =
            evolution.isSCEVable(phi.getType()) ? dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(&phi)) : nullptr;
        return recurrence && recurrence->getLoop() == &loop && recurrence->isAffine() &&
               footprints.known_before(steps[&phi] = recurrence->getOperand(1));
    });
}

void Lanes::find_varying() {
    SmallVector<const Value*> pending(make_first_range(steps));
    // An element that every lane updates is read anew by each, though its address is the same.
    for (BasicBlock* block : loop.blocks())
        for (Instruction& store : make_filter_range(*block, IsaPred<StoreInst>))
            for (Instruction& other : make_filter_range(*block, IsaPred<LoadInst, StoreInst>))
                if (update_in_order(store, other))
                    pending.push_back(&other);
    while (!pending.empty())
        if (const Value* value = pending.pop_back_val(); varying_.insert(value).second)
            copy_if(value->users(), std::back_inserter(pending),
                    [&](const User* user) { return loop.contains(cast<Instruction>(user)); });
}

bool Lanes::can_widen(const Instruction& instruction) const {
    if (is_annotation(instruction) || &instruction == loop.getLoopLatch()->getTerminator())
        return true;
    if (instruction.isTerminator())
        return isa<BranchInst, SwitchInst>(instruction) && !varies(&instruction);
    if (instruction.isVolatile() || instruction.isAtomic() || isa<AllocaInst>(instruction))
        return false;
    if (const auto* store = dyn_cast<StoreInst>(&instruction))
        return form == Form::Jammed
                   ? varies(store)
                   : varies(store->getPointerOperand()) && is_element(store->getValueOperand()->getType());
    if (!isa<LoadInst>(instruction) &&
        (instruction.mayReadOrWriteMemory() || instruction.mayHaveSideEffects()))
        return false;
    if (!varies(&instruction) || form == Form::Jammed)
        return true;
    if (const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction))
        return is_element(instruction.getType()) && is_exact(intrinsic->getIntrinsicID());
    return is_element(instruction.getType()) && instruction.getOpcode() != Instruction::FRem &&
           all_of(instruction.operand_values(),
                  [](const Value* operand) { return is_element(operand->getType()); }) &&
           isa<LoadInst, PHINode, BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst,
               GetElementPtrInst, FreezeInst>(instruction);
}

/// The pointers to the rows can be read ahead if the loop is sure to read them all, and nothing changes them.
bool Lanes::can_scan_rows(LoadInst& row, AAResults& aliases, const DominatorTree& dominators) {
    const auto* table = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(row.getPointerOperand()));
    const Loop* walk = table ? table->getLoop() : nullptr;
    return table && table->isAffine() && loop.contains(walk) && walk == loops.getLoopFor(row.getParent()) &&
           all_of(table->operands(), [&](const SCEV* each) { return footprints.known_before(each); }) &&
           footprints.known_before(evolution.getBackedgeTakenCount(walk)) && walk->getLoopLatch() &&
           walk->getExitingBlock() == walk->getLoopLatch() &&
           dominators.dominates(row.getParent(), walk->getLoopLatch()) &&
           dominators.dominates(walk->getHeader(), loop.getLoopLatch()) &&
           all_of(accesses, [&](const auto& entry) {
               return !is_write(*entry.first) || never_overlap(*entry.first, address_of(row), loop, aliases);
           });
}

bool Lanes::update_in_order(Instruction& store, Instruction& other) const {
    const SCEV* address = evolution.getSCEV(address_of(store));
    const auto* sweep = dyn_cast<SCEVAddRecExpr>(address);
    const auto* step = sweep && sweep->isAffine() ? dyn_cast<SCEVConstant>(sweep->getOperand(1)) : nullptr;
    // An inner loop right below this one meets each element once.
    return form == Form::Jammed && step && sweep->getLoop()->getParentLoop() == &loop &&
           sweep->getLoop() == loops.getLoopFor(store.getParent()) &&
           footprints.known_before(sweep->getStart()) &&
           step->getAPInt().abs().uge(store.getDataLayout().getTypeStoreSize(getLoadStoreType(&store))) &&
           other.getParent() == store.getParent() && getLoadStoreType(&other) == getLoadStoreType(&store) &&
           evolution.getSCEV(getLoadStorePointerOperand(&other)) == address;
}

Lanes::Overlap Lanes::allowed_overlap(Access& store, Access& other) const {
    if (update_in_order(instruction_of(store), instruction_of(other)))
        return Overlap::InOrder;
    const Footprint written = accesses.lookup(&store);
    const Footprint touched = accesses.lookup(&other);
    // Allowing an overlap costs the optimizer the knowledge that there is none, so it is kept for likely
    // cases.
    const bool alike = form == Form::Threads ||
                       evolution.getMinusSCEV(written.high, written.low) ==
                           evolution.getMinusSCEV(touched.high, touched.low) ||
                       isa<SCEVConstant>(evolution.getMinusSCEV(written.low, touched.low));
    return touched.bounded && written.stride == touched.stride && alike ? Overlap::WithinLanes
                                                                        : Overlap::None;
}

bool Lanes::find_conflicts(AAResults& aliases, const DominatorTree& dominators) {
    const auto add = [&](Access& access) { accesses[&access] = footprints.of(access); };
    for (BasicBlock* block : loop.blocks()) {
        for (Instruction& instruction : *block) {
            if (auto* copy = dyn_cast<MemTransferInst>(&instruction))
                add(copy->getRawSourceUse());
            if (isa<LoadInst, StoreInst, MemIntrinsic>(instruction))
                add(address_of(instruction));
        }
    }

    if (form == Form::Threads)
        scratch = find_scratch(touches(), dominators);
    const auto are_private = [&](Access* a, Access* b) {
        return any_of(scratch, [&](const Scratch& each) {
            return is_contained(each.accesses, a) && is_contained(each.accesses, b);
        });
    };

    SmallPtrSet<Access*, 8> paired;
    for (const auto& [store, written] : accesses) {
        if (!is_write(*store))
            continue;
        if (!written.bounded || !written.regular || !footprints.whole(written).bounded)
            return false;
        for (const auto& [other, touched] : accesses) {
            if (paired.contains(other) || are_private(store, other) ||
                (other != store && never_overlap(*store, *other, loop, aliases)))
                continue;
            const bool rows = touched.row && can_scan_rows(*touched.row, aliases, dominators);
            if (!touched.bounded && !rows)
                return false;
            conflicts.push_back({store, other, allowed_overlap(*store, *other)});
        }
        paired.insert(store);
    }
    return !conflicts.empty() && conflicts.size() <= most_conflicts;
}

bool Lanes::is_contiguous(Instruction& access) const {
    const Footprint footprint = accesses.lookup(&address_of(access));
    const auto* stride = dyn_cast<SCEVConstant>(footprint.stride);
    return footprint.regular && stride &&
           stride->getAPInt() * 8 ==
               access.getDataLayout().getTypeSizeInBits(getLoadStoreType(&access)).getFixedValue();
}

unsigned Lanes::scattered_accesses() const {
    return count_if(make_first_range(accesses), [&](Access* access) {
        Instruction& instruction = instruction_of(*access);
        return loops.getLoopFor(instruction.getParent())->isInnermost() && varies(*access) &&
               !is_contiguous(instruction);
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

} // namespace halo::worker
