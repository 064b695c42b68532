#include "worker/extract/float_mode.hpp"

#include "worker/extract/restart.hpp"
#include "worker/load/calls.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr ControlRegister sse{"stmxcsr", 0xffc0, 0x1f80};
constexpr ControlRegister x87{"fnstcw", 0x0f3f, 0x033f};

bool is_long_double(const Value* value) {
    return value->getType()->isX86_FP80Ty();
}

SmallVector<ControlRegister> registers_of(const SectionModule& section) {
    FloatUse use = FloatUse::None;
    for (const SectionModule::Member& member : section.members())
        use = std::max(use, float_use(*member.function));
    return control_registers(use);
}

Value* is_in_another_mode(IRBuilder<>& builder, ArrayRef<ControlRegister> registers, Value* room) {
    Value* differs = builder.getFalse();
    for (const auto& [store, modes, usual] : registers) {
        CallInst* call = builder.CreateCall(
            InlineAsm::get(FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
                           std::string(store) + " $0", "=*m", true),
            room);
        call->addParamAttr(
            0, Attribute::get(builder.getContext(), Attribute::ElementType, builder.getInt32Ty()));
        call->addParamAttr(0, Attribute::getWithCaptureInfo(builder.getContext(), CaptureInfo::none()));
        call->setOnlyAccessesInaccessibleMemOrArgMem();
        call->setDoesNotThrow();
        Value* mode = builder.CreateAnd(builder.CreateLoad(builder.getInt16Ty(), room), modes);
        differs = builder.CreateOr(builder.CreateICmpNE(mode, builder.getInt16(usual)), differs);
    }
    return differs;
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
            return FloatUse::X87;
        use = FloatUse::Sse;
    }
    return use;
}

SmallVector<ControlRegister> control_registers(FloatUse use) {
    SmallVector<ControlRegister> registers{sse, x87};
    registers.truncate(static_cast<std::size_t>(use));
    return registers;
}

void require_default_mode(SectionModule& section) {
    const SmallVector<ControlRegister> registers = registers_of(section);
    if (registers.empty())
        return;
    Function& root = *section.root().function;
    Value* room = make_room(root);
    BasicBlock& entry = root.getEntryBlock();
    BasicBlock* body = entry.splitBasicBlock(entry.getFirstNonPHIOrDbgOrAlloca());
    entry.getTerminator()->eraseFromParent();
    IRBuilder<> builder(&entry);
    builder.CreateCondBr(is_in_another_mode(builder, registers, room),
                         restart_in_original(section, section.root()), body,
                         MDBuilder(root.getContext()).createUnlikelyBranchWeights());
}

void watch_mode(Function& function, ArrayRef<ControlRegister> registers, Constant& flag, bool at_entry) {
    if (registers.empty())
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
        builder.SetInsertPoint(
            SplitBlockAndInsertIfThen(is_in_another_mode(builder, registers, room), point, false));
        builder.CreateStore(builder.getInt8(1), &flag);
    };
    for (CallBase* call : calls)
        watch(point_of_return(*call));
    if (at_entry)
        watch(function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
}

void watch_mode(SectionModule& section, std::size_t counter) {
    const SmallVector<ControlRegister> registers = registers_of(section);
    Type* word = Type::getInt64Ty(section.module().getContext());
    Constant* flag =
        ConstantExpr::getGetElementPtr(word, section.counters(), ConstantInt::get(word, counter));
    for (const SectionModule::Member& member : section.members())
        watch_mode(*member.function, registers, *flag, false);
}

} // namespace halo::worker
