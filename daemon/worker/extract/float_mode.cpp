#include "worker/extract/float_mode.hpp"

#include "processor/backend.hpp"
#include "worker/extract/restart.hpp"
#include "worker/load/calls.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace halo::worker {
namespace {

bool is_long_double(const Value* value) {
    return value->getType()->isX86_FP80Ty();
}

FloatUse float_use_of(const SectionModule& section) {
    FloatUse use = FloatUse::None;
    for (const SectionModule::Member& member : section.members())
        use = std::max(use, float_use(*member.function));
    return use;
}

Value* make_room(Function& function) {
    IRBuilder<> builder(&*function.getEntryBlock().begin());
    return builder.CreateAlloca(builder.getInt32Ty());
}

} // namespace

bool computes_with_floats(const Instruction& instruction) {
    const auto is_float = [](const Value* value) { return value->getType()->isFPOrFPVectorTy(); };
    return isa<BinaryOperator, CastInst, CmpInst, IntrinsicInst, AtomicRMWInst>(instruction) &&
           !isa<BitCastInst>(instruction) &&
           (is_float(&instruction) || any_of(instruction.operand_values(), is_float));
}

FloatUse float_use(const Function& function) {
    FloatUse use = FloatUse::None;
    for (const Instruction& each : instructions(function)) {
        if (!computes_with_floats(each))
            continue;
        if (is_long_double(&each) || any_of(each.operand_values(), is_long_double))
            return FloatUse::Extended;
        use = FloatUse::Plain;
    }
    return use;
}

void require_default_mode(SectionModule& section) {
    const FloatUse use = float_use_of(section);
    if (use == FloatUse::None)
        return;
    Function& root = *section.root().function;
    Value* room = make_room(root);
    BasicBlock& entry = root.getEntryBlock();
    BasicBlock* body = entry.splitBasicBlock(entry.getFirstNonPHIOrDbgOrAlloca());
    entry.getTerminator()->eraseFromParent();
    IRBuilder<> builder(&entry);
    builder.CreateCondBr(Backend::of(root).is_in_another_mode(builder, use, room),
                         restart_in_original(section, section.root()), body,
                         MDBuilder(root.getContext()).createUnlikelyBranchWeights());
}

void watch_mode(Function& function, FloatUse use, Constant& flag, bool at_entry) {
    if (use == FloatUse::None)
        return;
    SmallVector<CallBase*> calls;
    for (Instruction& each : instructions(function))
        if (auto* call = dyn_cast<CallBase>(&each);
            call && (at_entry ? leaves_section(*call) || copied_callee(*call) : leaves_section(*call)) &&
            !is_in_tail_position(*call) && call->getCalledOperand()->getName() != abi::loop_chunk_function &&
            !call->getCalledOperand()->getName().starts_with("halo.tls"))
            calls.push_back(call);
    if (calls.empty() && !at_entry)
        return;
    Value* room = make_room(function);
    const auto watch = [&](BasicBlock::iterator point) {
        IRBuilder<> builder(&*point);
        builder.SetInsertPoint(SplitBlockAndInsertIfThen(
            Backend::of(function).is_in_another_mode(builder, use, room), point, false));
        builder.CreateStore(builder.getInt8(1), &flag);
    };
    for (CallBase* call : calls)
        watch(point_of_return(*call));
    if (at_entry)
        watch(function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
}

void watch_mode(SectionModule& section, std::size_t counter) {
    const FloatUse use = float_use_of(section);
    Type* word = Type::getInt64Ty(section.module().getContext());
    Constant* flag =
        ConstantExpr::getGetElementPtr(word, section.counters(), ConstantInt::get(word, counter));
    for (const SectionModule::Member& member : section.members())
        watch_mode(*member.function, use, *flag, false);
}

} // namespace halo::worker
