// Moves a loop into a function that runs any range of its iterations, and hands that to halo_share().

#include "worker/optimize/loops/lane_tests.hpp"
#include "worker/optimize/loops/passes.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr unsigned guessed_repeats = 16;
constexpr unsigned recomputed_depth = 5;

/// The tests could pass, and nothing after the loop needs a value of its last iteration.
bool is_promising(const Lanes& lanes) {
    const auto stays_put = [&](const Lanes::Conflict& each) {
        return each.store == each.other && lanes.accesses.lookup(each.store).stride->isZero();
    };
    const auto is_outcome = [&](const PHINode& phi) {
        return !lanes.loop.isLoopInvariant(phi.getIncomingValue(0));
    };
    return none_of(lanes.conflicts, stays_put) && none_of(lanes.loop.getExitBlock()->phis(), is_outcome);
}

/// Roughly, the instructions of one iteration.
const SCEV* work_of(const Loop& loop, Lanes& lanes) {
    ScalarEvolution& evolution = lanes.evolution;
    Type* word = lanes.footprints.builder.getInt64Ty();
    std::uint64_t own = 0;
    for (const BasicBlock* block : loop.blocks())
        own += lanes.loops.getLoopFor(block) == &loop ? block->size() : 0;
    const SCEV* work = evolution.getConstant(word, own);
    for (const Loop* inner : loop) {
        const SCEV* repeats = lanes.footprints.most_repeats(*inner);
        repeats = repeats ? evolution.getAddExpr(repeats, evolution.getOne(word))
                          : evolution.getConstant(word, guessed_repeats);
        work = evolution.getAddExpr(work, evolution.getMulExpr(repeats, work_of(*inner, lanes)));
    }
    return work;
}

bool is_in(ArrayRef<BasicBlock*> region, const Value* value) {
    return isa<Instruction>(value) && is_contained(region, cast<Instruction>(value)->getParent());
}

SetVector<Value*> inputs_of(ArrayRef<BasicBlock*> region) {
    SetVector<Value*> inputs;
    for (BasicBlock* block : region)
        for (Instruction& instruction : *block)
            for (Value* operand : instruction.operand_values())
                if (isa<Instruction, Argument>(operand) && !is_in(region, operand))
                    inputs.insert(operand);
    return inputs;
}

void replace_in(ArrayRef<BasicBlock*> region, Value& old, Value& replacement) {
    old.replaceUsesWithIf(&replacement, [&](const Use& use) { return is_in(region, use.getUser()); });
}

/// Such a value is computed again, so that the optimizer still knows how it relates to the others.
bool is_cheap(const Value& value) {
    return isa<GetElementPtrInst, SExtInst, ZExtInst, TruncInst, OverflowingBinaryOperator, ICmpInst,
               MinMaxIntrinsic>(value);
}

/// A local array of the loop's body stays in the frame of the function that the loop leaves.
void forget_lifetimes(const Loop& loop) {
    SetVector<Instruction*> markers;
    for (BasicBlock* block : loop.blocks())
        for (Instruction& instruction : *block)
            if (instruction.isLifetimeStartOrEnd() && isa<AllocaInst>(instruction.getOperand(0)))
                for (User* user : instruction.getOperand(0)->users())
                    if (isa<LifetimeIntrinsic>(user))
                        markers.insert(cast<Instruction>(user));
    for (Instruction* marker : markers)
        marker->eraseFromParent();
}

class Sharing {
public:
    explicit Sharing(Lanes& lanes)
        : lanes_(lanes), loop_(lanes.loop), before_(*loop_.getLoopPreheader()),
          builder_(before_.getTerminator()) {}

    void apply() {
        ScalarEvolution& evolution = lanes_.evolution;
        Type* word = builder_.getInt64Ty();
        const SCEV* count = evolution.getAddExpr(
            evolution.getTruncateOrZeroExtend(lanes_.last_iteration, word), evolution.getOne(word));
        forget_lifetimes(loop_);
        const LaneTests tests(lanes_, count);
        const ScratchCopies copies(lanes_.touches(), lanes_.scratch);
        Value* work = lanes_.footprints.expand(work_of(loop_, lanes_));
        Value* iterations = lanes_.footprints.expand(count);
        work = builder_.CreateSelect(
            builder_.CreateAnd(copies.fit, tests.pass(builder_, builder_.getInt64(0), iterations)), work,
            builder_.getInt64(0));

        // These stand for the parameters, and are the first that the new function uses.
        Value* first = builder_.CreateFreeze(PoisonValue::get(word));
        Value* end = builder_.CreateFreeze(PoisonValue::get(word));
        Value* room = builder_.CreateFreeze(PoisonValue::get(builder_.getPtrTy()));
        BasicBlock& entry = restrict_to(*first, *end);
        builder_.SetInsertPoint(entry.getTerminator());
        copies.use(builder_, *room);
        SmallVector<BasicBlock*> region{&entry};
        append_range(region, loop_.blocks());
        Value* context = pass_inputs(region, {first, end, room});
        builder_.SetInsertPoint(entry.begin());
        for (Value* parameter : {context, first, end, room})
            builder_.CreateFreeze(parameter);

        Function& function = *before_.getParent();
        Function* body =
            CodeExtractor(region, nullptr, false, nullptr, nullptr, nullptr, false, false, nullptr, "shared")
                .extractCodeRegion(CodeExtractorAnalysisCache(function));
        auto* call = body ? cast<CallInst>(body->user_back()) : nullptr;
        if (!call || !equal(call->args(), ArrayRef{context, first, end, room}) ||
            !call->getType()->isVoidTy())
            reportFatalInternalError("a loop cannot be moved into a function");
        builder_.SetInsertPoint(call);
        const FunctionCallee share = function.getParent()->getOrInsertFunction(
            share_function, builder_.getVoidTy(), builder_.getPtrTy(), builder_.getPtrTy(), word, word, word);
        builder_.CreateCall(share, {body, context, iterations, work, copies.size})->setDoesNotThrow();
        call->eraseFromParent();
    }

private:
    /// Makes the loop run from iteration `from` up to `to`. Returns its new preheader.
    BasicBlock& restrict_to(Value& from, Value& to) {
        SmallVector<Value*> steps;
        for (const SCEV* step : make_second_range(lanes_.steps))
            steps.push_back(lanes_.footprints.expand(step));
        const std::uint64_t most =
            lanes_.evolution.getUnsignedRangeMax(lanes_.last_iteration).getLimitedValue(INT64_MAX - 1);
        BasicBlock* entry = SplitBlock(&before_, before_.getTerminator());
        builder_.SetInsertPoint(entry->getTerminator());
        // These bounds always hold. With them the optimizer still knows that no index wraps around, and
        // Polly, which sees only through a signed minimum, that rows do not overlap.
        Value* first = builder_.CreateBinaryIntrinsic(Intrinsic::umin, &from, builder_.getInt64(most));
        Value* end = builder_.CreateBinaryIntrinsic(Intrinsic::smin, &to, builder_.getInt64(most + 1));
        for (const auto& [counter, step] : zip(make_first_range(lanes_.steps), steps)) {
            Value* start = counter->getIncomingValueForBlock(entry);
            Value* distance = builder_.CreateMul(builder_.CreateZExtOrTrunc(first, step->getType()), step);
            counter->setIncomingValueForBlock(entry, start->getType()->isPointerTy()
                                                         ? builder_.CreatePtrAdd(start, distance)
                                                         : builder_.CreateAdd(start, distance));
        }
        BasicBlock* latch = loop_.getLoopLatch();
        auto* branch = cast<BranchInst>(latch->getTerminator());
        PHINode* number = PHINode::Create(first->getType(), 2, "", loop_.getHeader()->begin());
        builder_.SetInsertPoint(branch);
        Value* next = builder_.CreateAdd(number, builder_.getInt64(1), "", true, true);
        number->addIncoming(first, entry);
        number->addIncoming(next, latch);
        branch->setCondition(builder_.CreateICmp(
            branch->getSuccessor(0) == loop_.getHeader() ? ICmpInst::ICMP_SLT : ICmpInst::ICMP_SGE, next,
            end));
        FoldSingleEntryPHINodes(loop_.getExitBlock());
        return *entry;
    }

    /// Has the region read all else that it needs from one struct, and returns that.
    Value* pass_inputs(ArrayRef<BasicBlock*> region, ArrayRef<Value*> parameters) {
        for (unsigned depth = 0; depth < recomputed_depth; ++depth)
            for (Value* input : inputs_of(region))
                if (is_cheap(*input)) {
                    Instruction* copy = cast<Instruction>(input)->clone();
                    copy->insertBefore(region.front()->begin());
                    replace_in(region, *input, *copy);
                }
        SetVector<Value*> inputs = inputs_of(region);
        inputs.remove_if([&](const Value* input) { return is_contained(parameters, input); });
        auto* layout = StructType::get(builder_.getContext(),
                                       map_to_vector(inputs, [](Value* input) { return input->getType(); }));
        Value* context = new AllocaInst(layout, 0, "", before_.getParent()->getEntryBlock().begin());
        for (const auto& [field, input] : enumerate(inputs)) {
            builder_.SetInsertPoint(before_.getTerminator());
            builder_.CreateStore(input, builder_.CreateStructGEP(layout, context, field));
            builder_.SetInsertPoint(region.front()->begin());
            replace_in(
                region, *input,
                *builder_.CreateLoad(input->getType(), builder_.CreateStructGEP(layout, context, field)));
        }
        return context;
    }

    Lanes& lanes_;
    Loop& loop_;
    BasicBlock& before_;
    IRBuilder<> builder_;
};

/// Adds the headers of the loops to share, at this one or inside it.
void choose(Loop& loop, FunctionAnalysisManager& analyses, unsigned level,
            SmallVectorImpl<BasicBlock*>& chosen) {
    // An inner loop by itself is too short.
    const auto lanes = loop.isInnermost() && !loop.isOutermost()
                           ? nullptr
                           : Lanes::analyse(loop, Lanes::Form::Threads, analyses);
    if (lanes && is_promising(*lanes) && --level == 0)
        return chosen.push_back(loop.getHeader());
    for (Loop* inner : loop)
        choose(*inner, analyses, level, chosen);
}

} // namespace

void share_loops(Function& function, FunctionAnalysisManager& analyses, LockstepOptions options) {
    SmallVector<BasicBlock*> chosen;
    for (Loop* loop : analyses.getResult<LoopAnalysis>(function))
        choose(*loop, analyses, options.threads, chosen);
    for (BasicBlock* header : chosen) {
        Loop& loop = *analyses.getResult<LoopAnalysis>(function).getLoopFor(header);
        if (const auto lanes = Lanes::analyse(loop, Lanes::Form::Threads, analyses);
            lanes && is_promising(*lanes)) {
            remark_on(loop, "Threaded");
            Sharing(*lanes).apply();
        }
        analyses.invalidate(function, PreservedAnalyses::none());
    }
}

} // namespace halo::worker
