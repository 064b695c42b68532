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

struct ControlRegister {
    const char* store;
    std::uint16_t modes; ///< the other bits are flags, or unused
    std::uint16_t usual;
};

constexpr ControlRegister sse{"stmxcsr $0", 0xffc0, 0x1f80};
constexpr ControlRegister x87{"fnstcw $0", 0x0f3f, 0x033f};

bool is_long_double(const Value* value) {
    return value->getType()->isX86_FP80Ty();
}

/// Those that bear on the section's results.
SmallVector<ControlRegister> control_registers(const SectionModule& section) {
    SmallVector<ControlRegister> found;
    for (const SectionModule::Member& member : section.members()) {
        for (const Instruction& each : instructions(*member.function)) {
            if (!computes_with_floats(each))
                continue;
            if (is_long_double(&each) || any_of(each.operand_values(), is_long_double))
                return {sse, x87};
            found = {sse};
        }
    }
    return found;
}

Value* is_in_another_mode(IRBuilder<>& builder, ArrayRef<ControlRegister> registers, Value* room) {
    Value* differs = builder.getFalse();
    for (const auto& [store, modes, usual] : registers) {
        CallInst* call = builder.CreateCall(
            InlineAsm::get(FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false), store, "=*m",
                           true),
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

void require_default_mode(SectionModule& section) {
    const SmallVector<ControlRegister> registers = control_registers(section);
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

void watch_mode(SectionModule& section, std::size_t counter) {
    const SmallVector<ControlRegister> registers = control_registers(section);
    if (registers.empty())
        return;
    for (const SectionModule::Member& member : section.members()) {
        SmallVector<CallBase*> calls;
        for (Instruction& each : instructions(*member.function))
            if (auto* call = dyn_cast<CallBase>(&each);
                call && leaves_section(*call) && !is_in_tail_position(*call) &&
                !call->getCalledOperand()->getName().starts_with("halo."))
                calls.push_back(call);
        Value* room = calls.empty() ? nullptr : make_room(*member.function);
        for (CallBase* call : calls) {
            const BasicBlock::iterator point = point_of_return(*call);
            IRBuilder<> builder(&*point);
            builder.SetInsertPoint(
                SplitBlockAndInsertIfThen(is_in_another_mode(builder, registers, room), point, false));
            builder.CreateStore(builder.getInt64(1), builder.CreateConstGEP1_64(builder.getInt64Ty(),
                                                                                section.counters(), counter));
        }
    }
}

} // namespace halo::worker
