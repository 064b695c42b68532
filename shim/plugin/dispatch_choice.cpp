#include "shim/plugin/container.hpp"
#include "shim/plugin/dispatch_loop.hpp"
#include "shim/plugin/long_loop.hpp"
#include "shim/processor/target.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace halo::plugin {
namespace {

constexpr unsigned least_operations = 40;
constexpr unsigned largest_threaded_loop = 30; // instructions

using Region = SmallPtrSet<const BasicBlock*, 32>;

bool is_real_call(const Instruction& instruction) {
    return isa<CallBase>(instruction) && !isa<IntrinsicInst>(instruction);
}

/// `while ((op = op->run()))`: each operation is a function, which returns the next.
bool is_call_threaded(const Loop& loop) {
    const BasicBlock& body = *loop.getHeader();
    return loop.getNumBlocks() == 1 && body.size() <= largest_threaded_loop &&
           any_of(body, [&](const Instruction& each) {
               const auto* call = dyn_cast<CallInst>(&each);
               const auto* target = call ? dyn_cast<LoadInst>(call->getCalledOperand()) : nullptr;
               const auto* from =
                   target ? dyn_cast<PHINode>(target->getPointerOperand()->stripInBoundsOffsets()) : nullptr;
               return from && from->getParent() == &body && is_contained(from->incoming_values(), call);
           });
}

/// The innermost loop around a choice among many operations.
const Loop* find_dispatch(const Function& function, const LoopInfo& loops) {
    for (const BasicBlock& block : function) {
        const Loop* loop = loops.getLoopFor(&block);
        if (loop &&
            (is_call_threaded(*loop) ||
             (succ_size(&block) >= least_operations &&
              SmallPtrSet<const BasicBlock*, 32>(from_range, successors(&block)).size() >= least_operations)))
            return loop;
    }
    return nullptr;
}

/// A label that the original has chosen would lead the copy's jump into the original.
bool is_own_label(const Value* value, const Region& region, const BasicBlock& header,
                  SmallPtrSetImpl<const Value*>& seen) {
    if (isa<BlockAddress>(value) || !seen.insert(value).second)
        return true;
    const auto* instruction = dyn_cast<Instruction>(value);
    if (!instruction) {
        const auto* table = dyn_cast<GlobalVariable>(value->stripInBoundsOffsets());
        return table && table->isConstant() && is_label_table(*table);
    }
    const auto is_own = [&](const Value* part) { return is_own_label(part, region, header, seen); };
    if (!region.contains(instruction->getParent()))
        return false;
    if (isa<PHINode>(value))
        return instruction->getParent() != &header && all_of(instruction->operand_values(), is_own);
    if (isa<SelectInst>(value))
        return is_own(instruction->getOperand(1)) && is_own(instruction->getOperand(2));
    return isa<LoadInst, GetElementPtrInst>(value) && is_own(instruction->getOperand(0));
}

bool can_move_all(const Region& region, const BasicBlock& header) {
    SmallPtrSet<const Value*, 32> seen;
    return all_of(region, [&](const BasicBlock* block) {
        return all_of(*block, [&](const Instruction& each) {
            if (const auto* jump = dyn_cast<IndirectBrInst>(&each))
                return is_own_label(jump->getAddress(), region, header, seen);
            const auto* call = dyn_cast<CallInst>(&each);
            return can_move(each) && !(call && call->isMustTailCall());
        });
    });
}

bool starts_life(const User* user) {
    const auto* marker = dyn_cast<LifetimeIntrinsic>(user);
    return marker && marker->getIntrinsicID() == Intrinsic::lifetime_start;
}

/// Sorts what the region takes from before it.
class Inputs {
public:
    Inputs(const Region& region, const DominatorTree& dominators)
        : region_(region), dominators_(dominators) {}

    /// False if the value cannot be handed to another frame.
    bool add(Value* value) {
        auto* instruction = dyn_cast<Instruction>(value);
        if (!(instruction ? !region_.contains(instruction->getParent()) : isa<Argument>(value)) ||
            remade.contains(instruction))
            return true;
        if (const auto* offset = dyn_cast<GetElementPtrInst>(value);
            offset && offset->hasAllConstantIndices())
            return add(instruction->getOperand(0)) && remade.insert(instruction);
        if (isa<AllocaInst>(value) &&
            any_of(value->users(), [&](const User* user) { return starts_life_inside(user); }))
            return lives_only_inside(*cast<AllocaInst>(value)) && remade.insert(instruction);
        passed.insert(value);
        return true;
    }

    SetVector<Value*> passed;
    SetVector<Instruction*> remade;

private:
    [[nodiscard]] bool starts_life_inside(const User* user) const {
        return starts_life(user) && region_.contains(cast<Instruction>(user)->getParent());
    }

    /// Whether each use of a local, or of a part of it, follows a start of its life inside the region.
    [[nodiscard]] bool lives_only_inside(const AllocaInst& local) const {
        SmallVector<const Instruction*> parts{&local};
        while (!parts.empty()) {
            for (const Use& use : parts.pop_back_val()->uses()) {
                const auto* user = cast<Instruction>(use.getUser());
                if (isa<GetElementPtrInst>(user))
                    parts.push_back(user);
                else if (!isa<LifetimeIntrinsic>(user) && none_of(local.users(), [&](const User* start) {
                             return starts_life_inside(start) && dominators_.dominates(start, use);
                         }))
                    return false;
            }
        }
        return local.isStaticAlloca();
    }

    const Region& region_;
    const DominatorTree& dominators_;
};

bool has_call(const BasicBlock* block) {
    return any_of(*block, is_real_call);
}

/// The operations that make a call, if they end in a latch that is short enough to copy for them.
SetVector<BasicBlock*> dear_ways_into(BasicBlock* latch) {
    constexpr unsigned longest_copied = 8;
    SetVector<BasicBlock*> dear;
    if (latch->getSingleSuccessor() && !latch->hasAddressTaken() && !latch->isEHPad() &&
        std::distance(latch->getFirstNonPHIIt(), latch->end()) <= longest_copied)
        dear.insert_range(make_filter_range(predecessors(latch), [](const BasicBlock* from) {
            return has_call(from) && isa<BranchInst, InvokeInst>(from->getTerminator());
        }));
    return dear;
}

/// Gives some predecessors of a latch a copy of their own, and returns that.
BasicBlock* copy_latch(BasicBlock* latch, ArrayRef<BasicBlock*> ways) {
    if (all_of(predecessors(latch), [&](const BasicBlock* from) { return is_contained(ways, from); }))
        return latch;
    BasicBlock* header = latch->getSingleSuccessor();
    BasicBlock* copy = SplitBlockPredecessors(latch, ways, "");
    ValueToValueMapTy to_copy;
    for (Instruction& each : make_range(latch->begin(), latch->getTerminator()->getIterator())) {
        if (auto* phi = dyn_cast<PHINode>(&each)) {
            to_copy[phi] = phi->removeIncomingValue(copy, false);
            continue;
        }
        Instruction* clone = each.clone();
        clone->insertBefore(copy->getTerminator()->getIterator());
        RemapInstruction(clone, to_copy, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
        to_copy[&each] = clone;
    }
    copy->getTerminator()->setSuccessor(0, header);
    for (PHINode& phi : header->phis()) {
        Value* value = phi.getIncomingValueForBlock(latch);
        phi.addIncoming(to_copy.count(value) ? &*to_copy[value] : value, copy);
    }
    return copy;
}

bool fits_register(const Type* type) {
    return type->isPointerTy() || (type->isIntegerTy() && type->getIntegerBitWidth() <= 64);
}

} // namespace

std::optional<DispatchLoop> find_dispatch_loop(Function& function, FunctionAnalysisManager& analyses) {
    const Type* result = function.getReturnType();
    const auto may_dispatch = [](const Instruction& each) {
        const auto* call = dyn_cast<CallBase>(&each);
        return call ? call->isIndirectCall()
                    : each.isTerminator() && each.getNumSuccessors() >= least_operations;
    };
    if (function.hasOptNone() || !(result->isVoidTy() || fits_register(result)) ||
        none_of(instructions(function), may_dispatch) || function.callsFunctionThatReturnsTwice())
        return std::nullopt;
    const Loop* dispatch = find_dispatch(function, analyses.getResult<LoopAnalysis>(function));
    if (!dispatch)
        return std::nullopt;
    const Loop& loop = *dispatch->getOutermostLoop();
    BasicBlock* header = loop.getHeader();
    SetVector<BasicBlock*> checked;
    for (BasicBlock* from : predecessors(header))
        if (!loop.contains(from) || dispatch != &loop || has_call(from) || !dear_ways_into(from).empty())
            checked.insert(from);
    const Region region(from_range, depth_first(header));
    if (header->isEHPad() || none_of(checked, [&](const BasicBlock* from) { return loop.contains(from); }) ||
        any_of(
            checked,
            [](const BasicBlock* from) { return isa<IndirectBrInst, CallBrInst>(from->getTerminator()); }) ||
        any_of(checked,
               [&](const BasicBlock* from) { return region.contains(from) && !loop.contains(from); }) ||
        !can_move_all(region, *header))
        return std::nullopt;

    Inputs inputs(region, analyses.getResult<DominatorTreeAnalysis>(function));
    for (BasicBlock* block : depth_first(header)) {
        for (Instruction& user : *block) {
            const auto* phi = dyn_cast<PHINode>(&user);
            for (const Use& operand : user.operands())
                if ((!phi || region.contains(phi->getIncomingBlock(operand))) &&
                    !isa<LifetimeIntrinsic>(user) && !inputs.add(operand))
                    return std::nullopt;
        }
    }
    SmallVector<Value*> live(inputs.passed.getArrayRef());
    append_range(live, make_pointer_range(header->phis()));
    if (live.size() > Target::of(function).facts.most_live_values ||
        !all_of(live, [](const Value* each) { return fits_register(each->getType()); }))
        return std::nullopt;

    SmallVector<BasicBlock*> ways(checked.getArrayRef());
    for (BasicBlock*& way : ways)
        if (dispatch == &loop && loop.contains(way) && !has_call(way))
            way = copy_latch(way, dear_ways_into(way).getArrayRef());
    BasicBlock* top = SplitBlockPredecessors(header, ways, "");
    analyses.invalidate(function, PreservedAnalyses::none());
    return DispatchLoop{&function,
                        top,
                        {df_begin(top), df_end(top)},
                        inputs.passed.getArrayRef().vec(),
                        inputs.remade.getArrayRef().vec()};
}

} // namespace halo::plugin
