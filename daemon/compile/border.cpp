#include "compile/border.hpp"

#include "compile/calls.hpp"
#include "compile/markers.hpp"
#include "compile/promises.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace halo::compile {
namespace {

using Functions = SmallPtrSet<const Function*, 32>;

SmallVector<CallBase*> calls_between_members(const Section& section) {
    SmallVector<CallBase*> calls;
    for (const Section::Member& member : section.members())
        for (Instruction& instruction : instructions(*member.function))
            if (copied_callee(instruction))
                calls.push_back(cast<CallBase>(&instruction));
    return calls;
}

/// The members with an instruction that `holds`, and those that reach one by calls that `count`.
Functions members_with(const Section& section, function_ref<bool(const Instruction&)> holds,
                       function_ref<bool(const CallBase&)> count) {
    SmallVector<const Function*> pending;
    for (const Section::Member& member : section.members())
        if (any_of(instructions(*member.function), holds))
            pending.push_back(member.function);
    Functions found(pending.begin(), pending.end());
    while (!pending.empty())
        for (const User* user : pending.pop_back_val()->users())
            if (const auto* call = dyn_cast<CallBase>(user);
                call && count(*call) && found.insert(call->getFunction()).second)
                pending.push_back(call->getFunction());
    return found;
}

/// The object that a plain store or a function like memset writes to; null for any other instruction.
const Value* written_object(const Instruction& instruction) {
    if (const auto* store = dyn_cast<StoreInst>(&instruction); store && !store->isVolatile())
        return getUnderlyingObject(store->getPointerOperand());
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (!call || call->isVolatile() || call->onlyReadsMemory() || call->isLifetimeStartOrEnd() ||
        copied_callee(*call) || !(isa<IntrinsicInst>(call) || call->onlyAccessesArgMemory()))
        return nullptr;
    const auto* target =
        find_if(call->args(), [](const Use& each) { return each->getType()->isPointerTy(); });
    return target == call->arg_end() ? nullptr : getUnderlyingObject(*target);
}

/// A function's result is no store of its own, even if it is returned in memory.
bool stores_for_others(const Instruction& instruction) {
    const Value* object = written_object(instruction);
    const auto* argument = dyn_cast_or_null<Argument>(object);
    return object && !isa<AllocaInst>(object) && !(argument && argument->hasStructRetAttr());
}

/// Whether an instruction does anything but compute, leaving aside the members that it calls.
bool acts(const Instruction& instruction) {
    const auto* fence = dyn_cast<FenceInst>(&instruction);
    return instruction.mayHaveSideEffects() && !copied_callee(instruction) &&
           !instruction.isLifetimeStartOrEnd() && !isa_and_nonnull<AllocaInst>(written_object(instruction)) &&
           !(fence && fence->getSyncScopeID() == SyncScope::SingleThread);
}

/// Whether a loop leaves nothing behind, and so is there for the time that it takes.
bool only_passes_time(const Loop& loop, const Functions& acting) {
    const auto matters = [&](const Instruction& instruction) {
        return acts(instruction) || written_object(instruction) ||
               acting.contains(copied_callee(instruction)) ||
               any_of(instruction.users(),
                      [&](const User* user) { return !loop.contains(cast<Instruction>(user)); });
    };
    return loop.getExitingBlock() &&
           none_of(loop.blocks(), [&](const BasicBlock* block) { return any_of(*block, matters); });
}

/// As without optimization, each iteration waits for a count in memory.
void count_in_memory(Loop& loop) {
    IRBuilder<> builder(&*loop.getHeader()->getParent()->getEntryBlock().begin());
    Value* count = builder.CreateAlloca(builder.getInt64Ty());
    builder.SetInsertPoint(loop.getHeader()->getFirstInsertionPt());
    builder.CreateStore(
        builder.CreateAdd(builder.CreateFreeze(builder.CreateLoad(builder.getInt64Ty(), count, true)),
                          builder.getInt64(1)),
        count, true);
}

void keep_idle_code(Section& section) {
    const Functions acting = members_with(section, acts, [](const CallBase&) { return true; });
    DenseMap<const Function*, const Section::Member*> members;
    for (const Section::Member& member : section.members())
        members[member.function] = &member;

    for (const Section::Member& member : section.members()) {
        const LoopInfo loops((DominatorTree(*member.function)));
        SmallPtrSet<const BasicBlock*, 8> idle;
        for (Loop* loop : loops.getLoopsInPreorder())
            if (only_passes_time(*loop, acting))
                idle.insert_range(loop->blocks());
        for (Instruction& instruction : instructions(*member.function))
            if (const Function* callee = copied_callee(instruction);
                callee && !acting.contains(callee) &&
                (instruction.use_empty() || idle.contains(instruction.getParent())))
                cast<CallBase>(instruction).setCalledOperand(section.address_of(*members.at(callee)));
        if (section.program().source(*member.record).hasOptNone())
            for (Loop* loop : loops.getLoopsInPreorder())
                if (idle.contains(loop->getHeader()))
                    count_in_memory(*loop);
    }
}

/// The build dropped no store of a function that it did not optimize.
void keep_unoptimized_stores(Function& function) {
    SmallVector<Value*> locals;
    for (Instruction& local : function.getEntryBlock())
        if (isa<AllocaInst>(local))
            locals.push_back(&local);
    for (BasicBlock& block : function)
        if (IRBuilder<> builder(block.getTerminator());
            !locals.empty() && isa<ReturnInst>(block.getTerminator()) && !block.getTerminatingMustTailCall())
            mark_stores_seen(builder, locals, false);
}

bool has_loop(const Function& function) {
    SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
    FindFunctionBackedges(function, back_edges);
    return !back_edges.empty();
}

/// After a tail call, the marker of the caller's own caller serves.
void keep_stores(CallBase& call, bool clobbers) {
    SmallVector<Value*> pointers;
    for (Value* argument : call.args())
        if (!isa<Constant>(argument) && (argument->getType()->isPointerTy() || isa<PtrToIntInst>(argument)))
            pointers.push_back(argument);
    IRBuilder<> builder(&call);
    mark_stores_seen(builder, pointers, clobbers);
    if (is_in_tail_position(call))
        return;
    builder.SetInsertPoint(point_of_return(call));
    mark_stores_seen(builder, {}, clobbers);
}

} // namespace

void keep_borders(Section& section) {
    keep_idle_code(section);
    const SmallVector<CallBase*> calls = calls_between_members(section);
    const Functions storing = members_with(section, stores_for_others, is_in_tail_position);
    separate_types(section);
    if (!all_of(calls, [](const CallBase* call) { return Section::was_seen_through(*call); }))
        for (const Section::Member& member : section.members())
            allow_overflow(*member.function);

    DenseMap<const Function*, bool> loops;
    for (const Function* function : storing)
        loops[function] = has_loop(*function);
    for (CallBase* call : calls) {
        Function& callee = *call->getCalledFunction();
        const bool opaque = !Section::was_seen_through(*call);
        if (opaque) {
            forget_value_attributes(*call);
            IRBuilder<> builder(call);
            for (Value* argument : call->args())
                if (argument->getType()->isPointerTy())
                    mark_alive(builder, *argument);
        }
        if (!storing.contains(&callee))
            continue;
        // Two calls of one function may take an object for different types. Its loops need their types, and
        // are worth a barrier.
        if (opaque && !loops.at(&callee))
            forget_types(callee);
        keep_stores(*call, opaque && loops.at(&callee));
    }
    for (const Section::Member& member : section.members())
        if (section.program().source(*member.record).hasOptNone())
            keep_unoptimized_stores(*member.function);
}

} // namespace halo::compile
