#include "worker/optimize/loops/footprint.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace halo::worker {
namespace {

// With these limits, no sum of a few products of a step and a count overflows.
constexpr std::int64_t most_iterations = std::int64_t{1} << 31;
constexpr std::int64_t longest_step = std::int64_t{1} << 27;
/// An index that is only known to lie in a range this wide, such as a byte, still bounds a table look-up.
constexpr std::int64_t widest_guess = 1 << 20;

bool is_usable(const SCEV* count) {
    return !isa<SCEVCouldNotCompute>(count) && count->getType()->getScalarSizeInBits() <= 64;
}

} // namespace

Footprints::Footprints(Loop& loop, ScalarEvolution& evolution, std::function<bool(const Value*)> varies)
    : builder(loop.getLoopPreheader()->getTerminator()), loop_(loop), evolution_(evolution),
      varies_(std::move(varies)), expander_(evolution, "") {}

Value* Footprints::base_of(const Access& access) const {
    const auto* base = dyn_cast<SCEVUnknown>(evolution_.getPointerBase(evolution_.getSCEV(access)));
    return base && known_before(base) ? base->getValue() : nullptr;
}

bool Footprints::known_before(const SCEV* value) const {
    return !isa<SCEVCouldNotCompute>(value) && evolution_.isLoopInvariant(value, &loop_) &&
           expander_.isSafeToExpandAt(value, loop_.getLoopPreheader()->getTerminator());
}

const SCEV* Footprints::widen(const SCEV* value, bool is_signed) {
    if (value->getType()->isPointerTy())
        return evolution_.getPtrToIntExpr(value, builder.getInt64Ty());
    return is_signed ? evolution_.getTruncateOrSignExtend(value, builder.getInt64Ty())
                     : evolution_.getTruncateOrZeroExtend(value, builder.getInt64Ty());
}

void Footprints::require_within(const SCEV* value, std::int64_t least, std::int64_t most) {
    at_most_.emplace_back(evolution_.getConstant(value->getType(), least, true), value);
    at_most_.emplace_back(value, evolution_.getConstant(value->getType(), most, true));
}

const SCEV* Footprints::most_repeats(const Loop& loop) {
    if (const SCEV* count = evolution_.getSymbolicMaxBackedgeTakenCount(&loop);
        is_usable(count) && known_before(count))
        return widen(count, false);
    if (!bounds_triangles || &loop == &loop_)
        return nullptr;
    const Footprint range = repeats_of(loop);
    const Footprint all = range.bounded ? whole(range) : range;
    return all.bounded ? all.high : nullptr;
}

// Where an exact count comes out negative, the loop is not entered, or it would never end.
Footprint Footprints::repeats_of(const Loop& loop) {
    const SCEV* exact = evolution_.getBackedgeTakenCount(&loop);
    if (!is_usable(exact))
        return {.bounded = false};
    const SCEV* count = widen(exact, false);
    SmallVector<const SCEV*> terms(isa<SCEVAddExpr>(count) ? count->operands() : ArrayRef(count));
    for (const SCEV*& term : terms)
        term = without_idle_maximum(term);
    return decompose(evolution_.getAddExpr(terms), false);
}

/// LLVM counts `for (j = i; j < n; ++j)` up to max(n, i + 1), even inside a loop that keeps i below n.
const SCEV* Footprints::without_idle_maximum(const SCEV* value) {
    if (!isa<SCEVSMaxExpr>(value) || value->operands().size() != 2 || known_before(value) ||
        !known_before(value->operands()[0]))
        return value;
    const Footprint other = whole(decompose(value->operands()[1], true));
    if (!other.bounded)
        return value;
    at_most_.emplace_back(other.high, value->operands()[0]);
    return value->operands()[0];
}

Footprint Footprints::sweep(Footprint footprint, const SCEV* step, const Loop& loop) {
    const SCEV* count = most_repeats(loop);
    if (!count) {
        footprint.bounded = false;
        footprint.row = nullptr;
        return footprint;
    }
    footprint.period = common_period(footprint.period, step);
    footprint.sweeps.emplace_back(&loop, step);
    require_within(count, 0, most_iterations);
    require_within(step, -longest_step, longest_step);
    const SCEV* zero = evolution_.getZero(step->getType());
    footprint.low = evolution_.getAddExpr(footprint.low,
                                          evolution_.getMulExpr(evolution_.getSMinExpr(step, zero), count));
    footprint.high = evolution_.getAddExpr(footprint.high,
                                           evolution_.getMulExpr(evolution_.getSMaxExpr(step, zero), count));
    return footprint;
}

Footprint Footprints::whole(Footprint footprint) {
    if (!footprint.stride->isZero())
        footprint = sweep(footprint, footprint.stride, loop_);
    footprint.stride = evolution_.getZero(builder.getInt64Ty());
    return footprint;
}

// The bounds change linearly from one iteration to the next, so the first and the last decide.
Footprint Footprints::tight_whole(const Footprint& footprint) {
    const SCEV* zero = evolution_.getZero(builder.getInt64Ty());
    SmallVector<const SCEV*> lows;
    SmallVector<const SCEV*> highs;
    for (const SCEV* iteration : {zero, most_repeats(loop_)}) {
        const auto at = [&](const SCEV* start, const SCEV* stride) {
            return evolution_.getAddExpr(start, evolution_.getMulExpr(stride, iteration));
        };
        const SCEV*& low = lows.emplace_back(at(footprint.low, footprint.stride));
        const SCEV*& high = highs.emplace_back(at(footprint.high, footprint.stride));
        for (const auto& [inner, step] : footprint.sweeps) {
            const Footprint repeats = repeats_of(*inner);
            if (!repeats.bounded || repeats.stride->isZero())
                continue;
            const SCEV* unused =
                evolution_.getMinusSCEV(most_repeats(*inner), at(repeats.high, repeats.stride));
            require_within(unused, 0, most_iterations);
            low = evolution_.getMinusSCEV(low,
                                          evolution_.getMulExpr(evolution_.getSMinExpr(step, zero), unused));
            high = evolution_.getMinusSCEV(high,
                                           evolution_.getMulExpr(evolution_.getSMaxExpr(step, zero), unused));
        }
    }
    Footprint result = whole(footprint);
    result.low = evolution_.getSMinExpr(lows);
    result.high = evolution_.getSMaxExpr(highs);
    return result;
}

Footprint Footprints::opaque(const SCEV* value, bool is_signed) {
    const SCEV* zero = evolution_.getZero(builder.getInt64Ty());
    Footprint result{.low = zero, .high = zero, .stride = zero, .bounded = false};
    result.regular = !SCEVExprContains(value, [&](const SCEV* part) {
        const auto* recurrence = dyn_cast<SCEVAddRecExpr>(part);
        const auto* unknown = dyn_cast<SCEVUnknown>(part);
        return (recurrence && recurrence->getLoop() == &loop_) || (unknown && varies_(unknown->getValue()));
    });
    if (const auto* pointer = dyn_cast<SCEVUnknown>(value); pointer && value->getType()->isPointerTy()) {
        result.row = dyn_cast<LoadInst>(pointer->getValue());
    } else if (const ConstantRange range = evolution_.getSignedRange(widen(value, is_signed));
               range.getSignedMin().sgt(-widest_guess) && range.getSignedMax().slt(widest_guess)) {
        result.low = evolution_.getConstant(range.getSignedMin());
        result.high = evolution_.getConstant(range.getSignedMax());
        result.bounded = true;
    }
    return result;
}

// A narrow value is followed in 64 bits, which agrees with it modulo its own range. Where it is extended, it
// is required to stay inside that range, and so to be equal.
Footprint Footprints::decompose(const SCEV* value, bool is_signed) {
    const SCEV* zero = evolution_.getZero(builder.getInt64Ty());
    if (known_before(value))
        return {
            .low = widen(value, is_signed), .high = widen(value, is_signed), .stride = zero, .period = zero};

    if (const auto* recurrence = dyn_cast<SCEVAddRecExpr>(value); recurrence && recurrence->isAffine() &&
                                                                  loop_.contains(recurrence->getLoop()) &&
                                                                  known_before(recurrence->getOperand(1))) {
        const SCEV* step = widen(recurrence->getOperand(1), true);
        Footprint result = decompose(recurrence->getStart(), is_signed);
        if (recurrence->getLoop() != &loop_)
            return sweep(result, step, *recurrence->getLoop());
        require_within(step, -longest_step, longest_step);
        result.stride = evolution_.getAddExpr(result.stride, step);
        return result;
    }
    if (isa<SCEVAddExpr>(value)) {
        Footprint sum{.low = zero, .high = zero, .stride = zero, .period = zero};
        for (const SCEV* operand : value->operands()) {
            const Footprint term = decompose(operand, is_signed);
            sum = {.low = evolution_.getAddExpr(sum.low, term.low),
                   .high = evolution_.getAddExpr(sum.high, term.high),
                   .stride = evolution_.getAddExpr(sum.stride, term.stride),
                   .period = common_period(sum.period, term.period),
                   .bounded = sum.bounded && term.bounded,
                   .row = sum.bounded    ? term.row
                          : term.bounded ? sum.row
                                         : nullptr,
                   .regular = sum.regular && term.regular,
                   .sweeps = std::move(sum.sweeps)};
            append_range(sum.sweeps, term.sweeps);
        }
        return sum;
    }
    if (const auto* factor = isa<SCEVMulExpr>(value) && value->operands().size() == 2
                                 ? dyn_cast<SCEVConstant>(value->operands()[0])
                                 : nullptr;
        factor && factor->getAPInt().abs().ult(widest_guess)) {
        Footprint result = decompose(value->operands()[1], is_signed);
        if (result.bounded) {
            require_within(result.low, -most_iterations * 64, most_iterations * 64);
            require_within(result.high, -most_iterations * 64, most_iterations * 64);
        }
        for (const SCEV** part : {&result.low, &result.high, &result.stride, &result.period})
            *part = *part ? evolution_.getMulExpr(widen(factor, true), *part) : nullptr;
        for (const SCEV*& step : make_second_range(result.sweeps))
            step = evolution_.getMulExpr(widen(factor, true), step);
        require_within(result.stride, -longest_step, longest_step);
        if (factor->getAPInt().isNegative())
            std::swap(result.low, result.high);
        return result;
    }
    if (isa<SCEVSignExtendExpr, SCEVZeroExtendExpr>(value) &&
        value->operands()[0]->getType()->isIntegerTy(32)) {
        const bool sign = isa<SCEVSignExtendExpr>(value);
        const Footprint result = decompose(value->operands()[0], sign);
        if (const Footprint all = whole(result); all.bounded) {
            require_within(all.low, sign ? INT32_MIN : 0, sign ? INT32_MAX : UINT32_MAX);
            require_within(all.high, sign ? INT32_MIN : 0, sign ? INT32_MAX : UINT32_MAX);
            return result;
        }
    }
    return opaque(value, is_signed);
}

Footprint Footprints::of(const Access& access) {
    Footprint result = decompose(evolution_.getSCEV(access), true);
    const Instruction& instruction = instruction_of(access);
    if (const auto* block = dyn_cast<MemIntrinsic>(&instruction)) {
        const SCEV* length = evolution_.getSCEV(block->getLength());
        result.bounded &= known_before(length);
        result.high = result.bounded ? evolution_.getAddExpr(result.high, widen(length, false)) : result.high;
        result.period = nullptr;
        result.row = nullptr;
        return result;
    }
    result.size = instruction.getDataLayout().getTypeStoreSize(getLoadStoreType(&instruction));
    result.high =
        evolution_.getAddExpr(result.high, evolution_.getConstant(builder.getInt64Ty(), result.size));
    return result;
}

Value* Footprints::expand(const SCEV* value) {
    // A part of the loop that is never reached may have made poison of it.
    Value* expanded = expander_.expandCodeFor(value, value->getType(), builder.GetInsertPoint());
    return isa<Constant>(expanded) ? expanded : builder.CreateFreeze(expanded);
}

Value* Footprints::apart(const Footprint& a, const Footprint& b) {
    return builder.CreateOr(builder.CreateICmpSLE(expand(a.high), expand(b.low)),
                            builder.CreateICmpSLE(expand(b.high), expand(a.low)));
}

Value* Footprints::valid() {
    Value* all = builder.getTrue();
    for (const auto& [less, more] :
         SetVector<std::pair<const SCEV*, const SCEV*>>(at_most_.begin(), at_most_.end()))
        if (!evolution_.isKnownPredicate(ICmpInst::ICMP_SLE, less, more))
            all = builder.CreateAnd(builder.CreateICmpSLE(expand(less), expand(more)), all);
    return all;
}

const SCEV* common_period(const SCEV* a, const SCEV* b) {
    if (!a || !b)
        return nullptr;
    return a->isZero() ? b : b->isZero() || a == b ? a : nullptr;
}

Access& address_of(Instruction& instruction) {
    return instruction.getOperandUse(isa<StoreInst>(instruction) ? StoreInst::getPointerOperandIndex() : 0);
}

bool is_write(const Access& access) {
    return !isa<LoadInst>(access.getUser()) && &access == &address_of(instruction_of(access));
}

AAMDNodes lasting_alias_facts(const Instruction& access, const Loop& loop) {
    AAMDNodes facts = access.getAAMetadata();
    // A scope that is declared inside the loop starts anew in each iteration.
    if (any_of(loop.blocks(),
               [](const BasicBlock* block) { return any_of(*block, IsaPred<NoAliasScopeDeclInst>); }))
        facts.Scope = facts.NoAlias = nullptr;
    return facts;
}

bool never_overlap(const Access& a, const Access& b, const Loop& loop, AAResults& aliases) {
    // Alias analysis answers for one iteration, so it is asked only about what holds for all of them.
    const auto everywhere = [&](const Access& pointer) {
        const Instruction& access = instruction_of(pointer);
        const AAMDNodes types = lasting_alias_facts(access, loop);
        if (loop.isLoopInvariant(pointer) && !isa<MemIntrinsic>(access))
            return MemoryLocation(pointer, MemoryLocation::get(&access).Size, types);
        const Value* object = getUnderlyingObject(pointer.get(), 0);
        return MemoryLocation::getBeforeOrAfter(object, types);
    };
    BatchAAResults across_iterations(aliases);
    across_iterations.enableCrossIterationMode();
    return across_iterations.isNoAlias(everywhere(a), everywhere(b));
}

bool is_annotation(const Instruction& instruction) {
    const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
    return intrinsic && intrinsic->getType()->isVoidTy() && intrinsic->isAssumeLikeIntrinsic();
}

} // namespace halo::worker
