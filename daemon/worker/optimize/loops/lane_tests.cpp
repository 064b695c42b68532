#include "worker/optimize/loops/lane_tests.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// `bool (char* table, long step, long last, long low, long high)`: whether none of the pointers at `table`,
/// `table + step`, ... `table + last * step` lies strictly between `low` and `high`.
Function* row_scanner(Module& module) {
    constexpr char name[] = "halo.rows_avoid";
    if (Function* existing = module.getFunction(name))
        return existing;
    IRBuilder<> builder(module.getContext());
    Type* word = builder.getInt64Ty();
    Function* function = Function::Create(
        FunctionType::get(builder.getInt1Ty(), {builder.getPtrTy(), word, word, word, word}, false),
        GlobalValue::InternalLinkage, name, module);
    function->setOnlyReadsMemory();
    function->setDoesNotThrow();
    function->setWillReturn();
    function->setUWTableKind(UWTableKind::Async);
    const auto new_block = [&] { return BasicBlock::Create(module.getContext(), "", function); };
    BasicBlock* entry = new_block();
    BasicBlock* body = new_block();
    BasicBlock* end = new_block();
    BranchInst::Create(body, entry);
    builder.SetInsertPoint(body);
    PHINode* index = builder.CreatePHI(word, 2);
    Value* row = builder.CreateLoad(
        word, builder.CreatePtrAdd(function->getArg(0), builder.CreateMul(index, function->getArg(1))));
    Value* clear = builder.CreateOr(builder.CreateICmpSLE(row, function->getArg(3)),
                                    builder.CreateICmpSGE(row, function->getArg(4)));
    index->addIncoming(builder.getInt64(0), entry);
    index->addIncoming(builder.CreateAdd(index, builder.getInt64(1)), body);
    builder.CreateCondBr(builder.CreateAnd(clear, builder.CreateICmpNE(index, function->getArg(2))), body,
                         end);
    ReturnInst::Create(module.getContext(), clear, end);
    return function;
}

} // namespace

LaneTests::LaneTests(Lanes& lanes, const SCEV* widest)
    : is_for_threads_(lanes.form == Lanes::Form::Threads), footprints_(lanes.footprints),
      evolution_(lanes.evolution), before_(footprints_.builder), always_(before_.getTrue()) {
    for (const auto& [store, other, kind] : lanes.conflicts) {
        const Footprint written = lanes.accesses.lookup(store);
        const Footprint touched = lanes.accesses.lookup(other);
        if (kind == Lanes::Overlap::InOrder)
            continue;
        Value* excused = kind == Lanes::Overlap::WithinLanes
                             ? meet_only_within_lanes(written, touched, widest)
                             : before_.getFalse();
        if (is_for_threads_ && lanes.footprints.base_of(*store) == lanes.footprints.base_of(*other))
            excused = before_.CreateOr(are_mirrored(written, touched), excused);
        if (store == other)
            always_ = before_.CreateAnd(excused, always_);
        else if (!touched.bounded)
            always_ = before_.CreateAnd(rows_avoid(footprints_.whole(written), touched), always_);
        else
            pairs_.push_back({span(written), span(touched), written.stride == touched.stride, excused});
    }
    always_ = before_.CreateAnd(footprints_.valid(), always_);
}

LaneTests::Span LaneTests::span(const Footprint& each) {
    const Footprint footprint = is_for_threads_ ? footprints_.tight_whole(each) : each;
    return {footprints_.expand(footprint.low), footprints_.expand(footprint.high),
            footprints_.expand(footprint.stride)};
}

Value* LaneTests::meet_only_within_lanes(const Footprint& written, const Footprint& touched,
                                         const SCEV* widest) {
    const auto at_most = [&](const SCEV* less, const SCEV* more) {
        return before_.CreateICmpSLE(footprints_.expand(less), footprints_.expand(more));
    };
    // Each lane has a stretch of its own, such as a row.
    const SCEV* stride = evolution_.getAbsExpr(written.stride, false);
    Value* stretches = at_most(evolution_.getMinusSCEV(evolution_.getSMaxExpr(written.high, touched.high),
                                                       evolution_.getSMinExpr(written.low, touched.low)),
                               stride);
    const SCEV* period = is_for_threads_ || written.period == touched.period
                             ? common_period(written.period, touched.period)
                             : nullptr;
    if (!period || period->isZero() || written.size != touched.size)
        return stretches;

    // Each lane has a column: both walk down the same one, and the group is no wider than a row. The columns
    // of a triangle each start a row further down.
    Value* row = before_.CreateBinaryIntrinsic(
        Intrinsic::smax, footprints_.expand(evolution_.getAbsExpr(period, false)), before_.getInt64(1));
    Value* offset =
        before_.CreateSRem(footprints_.expand(evolution_.getMinusSCEV(written.low, touched.low)), row);
    Value* sideways =
        is_for_threads_ ? before_.CreateURem(footprints_.expand(stride), row) : footprints_.expand(stride);
    return before_.CreateOr(
        stretches,
        before_.CreateAnd(
            {before_.CreateIsNull(offset), before_.CreateICmpSLE(before_.getInt64(written.size), sideways),
             before_.CreateICmpSLE(before_.CreateMul(sideways, footprints_.expand(widest)), row)}));
}

/// Whether the two are `m[i][j]` and `m[j][i]` in iteration i, with j never below i or never above it. An
/// element then belongs to the iteration that is the lesser of its indices, or the greater.
Value* LaneTests::are_mirrored(const Footprint& a, const Footprint& b) {
    if (!a.line() || !b.line() || a.period == b.period || a.size != b.size || a.stride->isZero() ||
        b.stride->isZero())
        return before_.getFalse();
    const Footprint repeats[] = {footprints_.repeats_of(*a.line()), footprints_.repeats_of(*b.line())};
    if (!repeats[0].bounded || !repeats[1].bounded)
        return before_.getFalse();
    const auto value = [&](const SCEV* each) { return footprints_.expand(each); };
    const auto is = [&](const SCEV* one, const SCEV* other) {
        return before_.CreateICmpEQ(value(one), value(other));
    };
    const auto number = [&](std::int64_t each) {
        return evolution_.getConstant(a.low->getType(), each, true);
    };
    // The most that `repeats + slope * i` comes to.
    const auto peak = [&](std::int64_t slope) {
        const auto of = [&](Footprint line) {
            line.stride = evolution_.getAddExpr(line.stride, number(slope));
            return footprints_.whole(line).high;
        };
        return evolution_.getSMaxExpr(of(repeats[0]), of(repeats[1]));
    };
    const SCEV* element = evolution_.getSMinExpr(a.period, b.period);
    const SCEV* row = evolution_.getSMaxExpr(a.period, b.period);
    const auto fits_a_row = [&](const SCEV* last) {
        return before_.CreateICmpSLE(
            value(evolution_.getMulExpr(element, evolution_.getAddExpr(last, number(1)))), value(row));
    };
    const SCEV* diagonal = evolution_.getAddExpr(a.period, b.period);
    const SCEV* last = footprints_.whole({.low = number(0), .high = number(0), .stride = number(1)}).high;

    // In the first iteration, j starts this far from i.
    Value* any = before_.getFalse();
    for (const std::int64_t gap : {-1, 0, 1}) {
        Value* shape = before_.getFalse();
        if (gap >= 0)
            shape = before_.CreateAnd(
                {is(a.stride, diagonal), is(b.stride, diagonal),
                 fits_a_row(evolution_.getSMaxExpr(last, evolution_.getAddExpr(peak(1), number(gap))))});
        if (gap <= 0)
            shape = before_.CreateOr(
                before_.CreateAnd({is(a.stride, b.period), is(b.stride, a.period),
                                   before_.CreateICmpSLE(value(peak(-1)), before_.getInt64(-gap)),
                                   fits_a_row(evolution_.getAddExpr(last, number(-gap)))}),
                shape);
        Value* starts = is(evolution_.getMinusSCEV(a.low, b.low),
                           evolution_.getMulExpr(number(gap), evolution_.getMinusSCEV(a.period, b.period)));
        any = before_.CreateOr(before_.CreateAnd(starts, shape), any);
    }
    return before_.CreateAnd(before_.CreateICmpSLE(before_.getInt64(a.size), value(element)), any);
}

Value* LaneTests::rows_avoid(const Footprint& written, const Footprint& touched) {
    const Footprint within_row = footprints_.whole(touched);
    const auto* table = cast<SCEVAddRecExpr>(evolution_.getSCEV(touched.row->getPointerOperand()));
    const SCEV* last = evolution_.getTruncateOrZeroExtend(evolution_.getBackedgeTakenCount(table->getLoop()),
                                                          before_.getInt64Ty());
    return before_.CreateCall(row_scanner(*touched.row->getModule()),
                              {footprints_.expand(table->getStart()),
                               footprints_.expand(table->getOperand(1)), footprints_.expand(last),
                               footprints_.expand(evolution_.getMinusSCEV(written.low, within_row.high)),
                               footprints_.expand(evolution_.getMinusSCEV(written.high, within_row.low))});
}

Value* LaneTests::pass(IRBuilder<>& builder, Value* first, Value* width) const {
    Value* all = always_;
    for (const Pair& pair : pairs_) {
        // The distance of two that move in step does not change, so their test leaves the loop.
        Value* from = pair.in_step ? builder.getInt64(0) : first;
        const auto end = [&](const Span& span, Value* base, Intrinsic::ID pick) {
            Value* reach = builder.CreateBinaryIntrinsic(
                pick, builder.CreateMul(span.stride, builder.CreateSub(width, builder.getInt64(1))),
                builder.getInt64(0));
            return builder.CreateAdd(builder.CreateAdd(base, reach), builder.CreateMul(from, span.stride));
        };
        const auto below = [&](const Span& a, const Span& b) {
            return builder.CreateICmpSLE(end(a, a.high, Intrinsic::smax), end(b, b.low, Intrinsic::smin));
        };
        all = builder.CreateAnd(builder.CreateOr({below(pair.written, pair.touched),
                                                  below(pair.touched, pair.written), pair.excused}),
                                all);
    }
    return all;
}

} // namespace halo::worker
