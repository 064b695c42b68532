#include "shim/plugin/split_sums.hpp"

#include "shim/abi/file.hpp"
#include "shim/processor/target.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace halo::plugin {
namespace {

/// Whether a value is, or adds to, one that a phi carries.
bool is_running_sum(const Value* value, SmallPtrSetImpl<const Value*>& seen) {
    const auto* step = dyn_cast<Instruction>(value);
    return step && step->getType()->isFloatingPointTy() && seen.insert(step).second &&
           (isa<PHINode>(step) ||
            any_of(step->operand_values(), [&](const Value* each) { return is_running_sum(each, seen); }));
}

SmallVector<WeakVH> fused_sums(Function& function) {
    SmallVector<WeakVH> sums;
    for (Instruction& each : instructions(function)) {
        SmallPtrSet<const Value*, 8> seen;
        if (const auto* call = dyn_cast<IntrinsicInst>(&each); call &&
                                                               call->getIntrinsicID() == Intrinsic::fmuladd &&
                                                               is_running_sum(call->getArgOperand(2), seen))
            sums.emplace_back(&each);
    }
    return sums;
}

/// The vectorizer marks the loop that it leaves for the last iterations, or takes it out.
bool has_vectorized_any(ArrayRef<WeakVH> sums, Function& function) {
    const LoopInfo loops((DominatorTree(function)));
    return any_of(sums, [&](Value* sum) {
        const Loop* loop = sum ? loops.getLoopFor(cast<Instruction>(sum)->getParent()) : nullptr;
        return !sum || (loop && getBooleanLoopAttribute(loop, "llvm.loop.isvectorized"));
    });
}

void mark_record(Function& function) {
    constexpr unsigned name = offsetof(abi::Record, name) / sizeof(std::uint32_t);
    for (GlobalVariable& record : function.getParent()->globals()) {
        if (record.getSection() != abi::record_section ||
            mdconst::extract_or_null<Constant>(
                record.getMetadata(LLVMContext::MD_associated)->getOperand(0)) != &function)
            continue;
        auto* content = cast<ConstantArray>(record.getInitializer());
        auto words = to_vector(map_range(content->operand_values(), CastTo<Constant>));
        words[name] = ConstantInt::get(words[name]->getType(),
                                       cast<ConstantInt>(words[name])->getZExtValue() | abi::split_sums_bit);
        record.setInitializer(ConstantArray::get(content->getType(), words));
    }
}

Function* vectorizers_subject(StringRef pass, const Any& unit) {
    const auto* function = pass == "LoopVectorizePass" ? any_cast<const Function*>(&unit) : nullptr;
    const Target* target = function ? Target::of(*(*function)->getParent()) : nullptr;
    return target && target->facts.splits_sums ? const_cast<Function*>(*function) : nullptr;
}

} // namespace

void watch_for_split_sums(PassInstrumentationCallbacks& callbacks) {
    const auto sums = std::make_shared<SmallVector<WeakVH>>();
    callbacks.registerBeforeNonSkippedPassCallback([=](StringRef pass, const Any& unit) {
        if (Function* function = vectorizers_subject(pass, unit))
            *sums = fused_sums(*function);
    });
    callbacks.registerAfterPassCallback([=](StringRef pass, const Any& unit, const PreservedAnalyses&) {
        if (Function* function = vectorizers_subject(pass, unit);
            function && !sums->empty() && has_vectorized_any(std::exchange(*sums, {}), *function))
            mark_record(*function);
    });
}

} // namespace halo::plugin
