#include "worker/extract/border.hpp"

#include "shim/abi/ir.hpp"
#include "worker/extract/promises.hpp"
#include "worker/load/calls.hpp"
#include "worker/load/markers.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace halo::worker {
namespace {

using Functions = SmallPtrSet<const Function*, 32>;

SmallVector<CallBase*> calls_between_members(const SectionModule& section) {
    SmallVector<CallBase*> calls;
    for (const SectionModule::Member& member : section.members())
        for (Instruction& instruction : instructions(*member.function))
            if (copied_callee(instruction))
                calls.push_back(cast<CallBase>(&instruction));
    return calls;
}

/// The members with an instruction that `holds`, and those that reach one by calls that `count`.
Functions members_with(const SectionModule& section, function_ref<bool(const Instruction&)> holds,
                       function_ref<bool(const CallBase&)> count) {
    SmallVector<const Function*> pending;
    for (const SectionModule::Member& member : section.members())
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
           (!fence || fence->getSyncScopeID() != SyncScope::SingleThread);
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

/// Such a call is there to hide a value from the compiler.
bool only_returns_an_argument(const CallBase& call) {
    const auto* exit = dyn_cast<ReturnInst>(&call.getCalledFunction()->getEntryBlock().front());
    return exit && isa_and_nonnull<Argument>(exit->getReturnValue()) &&
           !SectionModule::was_seen_through(call);
}

void keep_idle_code(SectionModule& section) {
    const Functions acting = members_with(section, acts, [](const CallBase&) { return true; });
    DenseMap<const Function*, const SectionModule::Member*> members;
    for (const SectionModule::Member& member : section.members())
        members[member.function] = &member;

    for (const SectionModule::Member& member : section.members()) {
        const LoopInfo loops((DominatorTree(*member.function)));
        SmallPtrSet<const BasicBlock*, 8> idle;
        for (Loop* loop : loops.getLoopsInPreorder())
            if (only_passes_time(*loop, acting))
                idle.insert_range(loop->blocks());
        for (Instruction& instruction : instructions(*member.function))
            if (const Function* callee = copied_callee(instruction);
                callee && !acting.contains(callee) &&
                (instruction.use_empty() || idle.contains(instruction.getParent()) ||
                 only_returns_an_argument(cast<CallBase>(instruction))))
                cast<CallBase>(instruction).setCalledOperand(section.address_of(*members.at(callee)));
        if (section.program().source(*member.record).hasOptNone())
            for (Loop* loop : loops.getLoopsInPreorder())
                if (idle.contains(loop->getHeader()))
                    count_in_memory(*loop);
    }
}

bool is_opaque(const Instruction& instruction) {
    return leaves_section(instruction) ||
           (copied_callee(instruction) && !SectionModule::was_seen_through(cast<CallBase>(instruction)));
}

/// The build dropped no store to a local that an opaque call could see, or in a function that it did not
/// optimize.
SetVector<Value*> exposed_locals(Function& function, bool is_optimized) {
    SetVector<Value*> locals;
    for (Instruction& instruction : instructions(function)) {
        if (!is_optimized)
            locals.insert(&instruction);
        else if (is_opaque(instruction))
            for (Value* argument : cast<CallBase>(instruction).args())
                locals.insert(getUnderlyingObject(argument));
    }
    locals.remove_if([](const Value* each) {
        return !isa<AllocaInst>(each) || !cast<AllocaInst>(each)->isStaticAlloca();
    });
    return locals;
}

/// Marks the end of each local's life.
void keep_stores_to(ArrayRef<Value*> locals, Function& function) {
    SmallVector<Value*> lifelong;
    for (Value* local : locals) {
        SmallVector<Instruction*> ends;
        for (User* user : local->users())
            if (auto* end = dyn_cast<LifetimeIntrinsic>(user);
                end && end->getIntrinsicID() == Intrinsic::lifetime_end)
                ends.push_back(end);
        for (Instruction* end : ends) {
            IRBuilder<> builder(end);
            mark_stores_seen(builder, local, false);
        }
        if (ends.empty())
            lifelong.push_back(local);
    }
    for (BasicBlock& block : function) {
        if (lifelong.empty() || !isa<ReturnInst>(block.getTerminator()))
            continue;
        auto* jump = dyn_cast_or_null<CallInst>(block.getTerminator()->getPrevNode());
        IRBuilder<> builder(jump && jump->isTailCall() && !isa<IntrinsicInst>(jump) ? jump
                                                                                    : block.getTerminator());
        mark_stores_seen(builder, lifelong, false);
    }
}

/// A word that the callee ignores may be a pointer in disguise.
void keep_arguments_alive(CallBase& call) {
    IRBuilder<> builder(&call);
    for (const auto& [argument, parameter] : zip(call.args(), call.getCalledFunction()->args())) {
        if (argument->getType()->isPointerTy())
            mark_alive(builder, *argument);
        else if (argument->getType()->isIntegerTy(64) && parameter.use_empty())
            mark_alive(builder, *builder.CreateIntToPtr(argument, builder.getPtrTy()));
    }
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

void keep_borders(SectionModule& section) {
    keep_idle_code(section);
    const SmallVector<CallBase*> calls = calls_between_members(section);
    const Functions storing = members_with(section, stores_for_others, is_in_tail_position);
    std::vector<SetVector<Value*>> locals;
    for (const auto& [record, function] : section.members())
        locals.push_back(exposed_locals(*function, !section.program().source(*record).hasOptNone()));
    separate_types(section);
    if (!all_of(calls, [](const CallBase* call) { return SectionModule::was_seen_through(*call); }))
        for (const SectionModule::Member& member : section.members())
            allow_overflow(*member.function);

    DenseMap<const Function*, bool> loops;
    for (const Function* function : storing)
        loops[function] = has_loop(*function);
    for (CallBase* call : calls) {
        Function& callee = *call->getCalledFunction();
        const bool opaque = !SectionModule::was_seen_through(*call);
        if (opaque) {
            forget_value_attributes(*call);
            keep_arguments_alive(*call);
        }
        if (!storing.contains(&callee))
            continue;
        // Two calls of one function may take an object for different types. Its loops need their types, and
        // are worth a barrier.
        if (opaque && !loops.at(&callee))
            forget_types(callee);
        keep_stores(*call, opaque && loops.at(&callee));
    }
    for (const auto& [member, exposed] : zip(section.members(), locals))
        keep_stores_to(exposed.getArrayRef(), *member.function);
}

} // namespace halo::worker
