#include "worker/optimize/branch_free.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/IR/ProfDataUtils.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// A select that may choose by a secret. One of truth values is a logical operator, which no pass makes a
/// branch.
SelectInst* as_choice(Instruction& instruction) {
    auto* select = dyn_cast<SelectInst>(&instruction);
    const bool is_choice =
        select && select->getCondition()->getType()->isIntegerTy() && !select->getType()->isIntegerTy(1);
    return is_choice && !hasBranchWeightMD(*select) ? select : nullptr;
}

bool has_invariant_part(const Value* condition, const Loop& loop, unsigned depth = 0) {
    using namespace PatternMatch;
    if (isa<Constant>(condition))
        return false;
    const Value* left = nullptr;
    const Value* right = nullptr;
    return loop.isLoopInvariant(condition) || (match(condition, m_LogicalOp(m_Value(left), m_Value(right))) &&
                                               (depth == 8 || has_invariant_part(left, loop, depth + 1) ||
                                                has_invariant_part(right, loop, depth + 1)));
}

bool could_unswitch_a_select(const Loop& loop) {
    return any_of(loop.blocks(), [&](BasicBlock* block) {
        return any_of(*block, [&](Instruction& each) {
            return as_choice(each) && has_invariant_part(each.getOperand(0), loop);
        });
    });
}

/// Jump threading unfolds a select that tests a phi of its own block, if any of the phi's values is constant.
void hide_phis_from_selects(Function& function) {
    for (Instruction& instruction : instructions(function)) {
        SelectInst* select = as_choice(instruction);
        auto* test = select ? dyn_cast<Instruction>(select->getCondition()) : nullptr;
        if (!test)
            continue;
        const auto* phi = dyn_cast<PHINode>(isa<ICmpInst>(test) ? test->getOperand(0) : test);
        if (phi && phi->getParent() == select->getParent() &&
            any_of(phi->incoming_values(), [](const Value* each) { return isa<ConstantInt>(each); }))
            select->setCondition(new FreezeInst(test, "", select->getIterator()));
    }
}

bool needs_mask(const SelectInst& select) {
    const Type* type = select.getType();
    // The code generator would choose between the two addresses, and then load.
    if (isa<LoadInst>(select.getTrueValue()) && isa<LoadInst>(select.getFalseValue()) &&
        select.getTrueValue()->hasOneUse() && select.getFalseValue()->hasOneUse())
        return type->isIntOrIntVectorTy() || type->isFPOrFPVectorTy();
    if (type->isVectorTy())
        return !type->isPtrOrPtrVectorTy();
    // A comparison of floats yields a mask by itself.
    return (type->isFloatTy() || type->isDoubleTy()) && !isa<FCmpInst>(select.getCondition());
}

/// All ones or all zeros. The assembly keeps the code generator from seeing that, and making a select of it
/// again.
Value* make_mask(Value& condition, Function& function) {
    auto* test = dyn_cast<Instruction>(&condition);
    IRBuilder<> builder(test ? &**test->getInsertionPointAfterDef()
                             : &*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    Type* word = builder.getInt64Ty();
    CallInst* mask =
        builder.CreateCall(InlineAsm::get(FunctionType::get(word, word, false), "", "=r,0", false),
                           builder.CreateSExt(builder.CreateFreeze(&condition), word));
    mask->setDoesNotAccessMemory();
    mask->setDoesNotThrow();
    return mask;
}

void replace_with_mask(SelectInst& select, Value* mask) {
    IRBuilder<> builder(&select);
    Type* type = select.getType();
    Type* bits = type->getWithNewType(builder.getIntNTy(type->getScalarSizeInBits()));
    mask = builder.CreateSExtOrTrunc(mask, bits->getScalarType());
    if (const auto* vector = dyn_cast<VectorType>(bits))
        mask = builder.CreateVectorSplat(vector->getElementCount(), mask);
    const auto bits_of = [&](Value* value) {
        return builder.CreateBitCast(builder.CreateFreeze(value), bits);
    };
    Value* otherwise = bits_of(select.getFalseValue());
    Value* chosen = builder.CreateXor(
        otherwise, builder.CreateAnd(mask, builder.CreateXor(bits_of(select.getTrueValue()), otherwise)));
    select.replaceAllUsesWith(builder.CreateBitCast(chosen, type));
    select.eraseFromParent();
}

} // namespace

void keep_selects(PassInstrumentationCallbacks& callbacks) {
    callbacks.registerShouldRunOptionalPassCallback([](StringRef pass, Any unit) {
        if (pass == "JumpThreadingPass")
            hide_phis_from_selects(*const_cast<Function*>(any_cast<const Function*>(unit)));
        return pass != "SimpleLoopUnswitchPass" || !could_unswitch_a_select(*any_cast<const Loop*>(unit));
    });
}

void mask_selects(Module& module) {
    for (Function& function : module) {
        SmallVector<SelectInst*> selects;
        for (Instruction& instruction : instructions(function)) {
            if (isa<SelectInst>(instruction) && !hasBranchWeightMD(instruction))
                instruction.setMetadata(LLVMContext::MD_unpredictable, MDNode::get(module.getContext(), {}));
            if (SelectInst* select = as_choice(instruction);
                select && !isa<InvokeInst>(select->getCondition()) && needs_mask(*select))
                selects.push_back(select);
        }
        DenseMap<Value*, Value*> masks;
        for (SelectInst* select : selects) {
            Value*& mask = masks[select->getCondition()];
            if (!mask)
                mask = make_mask(*select->getCondition(), function);
            replace_with_mask(*select, mask);
        }
    }
}

} // namespace halo::worker
