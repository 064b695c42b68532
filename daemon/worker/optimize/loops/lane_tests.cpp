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
    : footprints_(lanes.footprints), evolution_(lanes.evolution), before_(footprints_.builder),
      always_(before_.getTrue()) {
    for (const auto& [store, other, kind] : lanes.conflicts) {
        const Footprint written = lanes.accesses.lookup(store);
        const Footprint touched = lanes.accesses.lookup(other);
        if (kind == Lanes::Overlap::InOrder)
            continue;
        Value* excused = kind == Lanes::Overlap::WithinLanes
                             ? meet_only_within_lanes(written, touched, widest)
                             : before_.getFalse();
        if (store == other)
            always_ = before_.CreateAnd(excused, always_);
        else if (!touched.bounded)
            always_ = before_.CreateAnd(rows_avoid(footprints_.whole(written), touched), always_);
        else
            pairs_.push_back({span(written), span(touched), written.stride == touched.stride, excused});
    }
    always_ = before_.CreateAnd(footprints_.valid(), always_);
}

LaneTests::Span LaneTests::span(const Footprint& footprint) {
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
    if (!written.period || written.period != touched.period || written.period->isZero() ||
        written.size != touched.size)
        return stretches;

    // Each lane has a column: both walk down the same one, and the group is no wider than a row.
    const SCEV* row = evolution_.getAbsExpr(written.period, false);
    Value* offset = before_.CreateSRem(
        footprints_.expand(evolution_.getMinusSCEV(written.low, touched.low)),
        before_.CreateBinaryIntrinsic(Intrinsic::smax, footprints_.expand(row), before_.getInt64(1)));
    const auto number = [&](std::uint64_t value) { return evolution_.getConstant(stride->getType(), value); };
    return before_.CreateOr(
        stretches, before_.CreateAnd({before_.CreateIsNull(offset), at_most(number(written.size), stride),
                                      at_most(evolution_.getMulExpr(stride, widest), row)}));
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
