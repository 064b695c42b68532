#include "worker/load/markers.hpp"
#include "worker/load/calls.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr char seen_name[] = "halo.seen";
constexpr char clobbered_name[] = "halo.clobbered";

SmallVector<CallInst*> alive_markers(Function& function) {
    SmallVector<CallInst*> markers;
    for (Instruction& instruction : instructions(function))
        if (auto* call = dyn_cast<CallInst>(&instruction);
            call && call->getIntrinsicID() == Intrinsic::fake_use && call->arg_size() == 1 &&
            call->getArgOperand(0)->getType()->isPointerTy())
            markers.push_back(call);
    return markers;
}

/// No collector frees a local or a global.
bool is_always_alive(const Value& pointer) {
    return isa<AllocaInst, Constant>(getUnderlyingObject(&pointer));
}

bool is_seen_marker(const User* user) {
    const auto* call = dyn_cast<CallInst>(user);
    const StringRef name = call ? call->getCalledOperand()->getName() : "";
    return name == seen_name || name == clobbered_name;
}

/// Whether a local is a word or two that nothing but the markers keeps out of registers. Then it is never in
/// memory, and there is nothing to wipe or to overflow.
bool fits_in_registers(const AllocaInst& local) {
    constexpr std::uint64_t largest = 16;
    const DataLayout& layout = local.getDataLayout();
    const std::optional<TypeSize> size = local.getAllocationSize(layout);
    if (!size || *size > largest || local.getAllocatedType()->isArrayTy())
        return false;
    for (SmallVector<std::pair<const Value*, APInt>> parts{{&local, APInt(64, 0)}}; !parts.empty();) {
        const auto [part, offset] = parts.pop_back_val();
        for (const Use& use : part->uses()) {
            const auto* user = cast<Instruction>(use.getUser());
            const auto* field = dyn_cast<GetElementPtrInst>(user);
            const bool accesses =
                getLoadStorePointerOperand(user) == part && !user->isVolatile() && !user->isAtomic() &&
                (isa<LoadInst>(user) || use.getOperandNo() == StoreInst::getPointerOperandIndex());
            if (APInt further = offset;
                field && field->accumulateConstantOffset(layout, further) && further.ult(*size))
                parts.emplace_back(field, further);
            else if (accesses
                         ? offset.getZExtValue() + layout.getTypeStoreSize(getLoadStoreType(user)) > *size
                         : !is_seen_marker(user) && !user->isLifetimeStartOrEnd())
                return false;
        }
    }
    return true;
}

bool release_scalars(Function& function) {
    bool changed = false;
    for (Instruction& instruction : function.getEntryBlock()) {
        auto* local = dyn_cast<AllocaInst>(&instruction);
        if (!local || none_of(local->users(), is_seen_marker) || !fits_in_registers(*local))
            continue;
        local->replaceUsesWithIf(Constant::getNullValue(local->getType()),
                                 [](const Use& use) { return is_seen_marker(use.getUser()); });
        changed = true;
    }
    return changed;
}

struct DropNeedless : PassInfoMixin<DropNeedless> {
    static PreservedAnalyses run(Function& function, FunctionAnalysisManager&) {
        bool changed = release_scalars(function);
        for (CallInst* marker : alive_markers(function)) {
            if (is_always_alive(*marker->getArgOperand(0))) {
                marker->eraseFromParent();
                changed = true;
            }
        }
        return changed ? PreservedAnalyses::allInSet<CFGAnalyses>() : PreservedAnalyses::all();
    }
};

/// An object that is alive after a loop was alive in it, and the loop can then be vectorized.
struct SinkOutOfLoops : PassInfoMixin<SinkOutOfLoops> {
    static PreservedAnalyses run(Function& function, FunctionAnalysisManager& analyses) {
        const LoopInfo& loops = analyses.getResult<LoopAnalysis>(function);
        DenseSet<std::pair<BasicBlock*, Value*>> placed;
        for (CallInst* marker : alive_markers(function)) {
            Value* object = getUnderlyingObject(marker->getArgOperand(0));
            const Loop* outermost = nullptr;
            for (const Loop* loop = loops.getLoopFor(marker->getParent());
                 loop && loop->isLoopInvariant(object) && loop->hasDedicatedExits() &&
                 !loop->hasNoExitBlocks();
                 loop = loop->getParentLoop())
                outermost = loop;
            if (!outermost)
                continue;
            SmallVector<BasicBlock*> exits;
            outermost->getUniqueExitBlocks(exits);
            for (BasicBlock* exit : exits)
                if (IRBuilder<> builder(exit, exit->getFirstInsertionPt());
                    placed.insert({exit, object}).second)
                    mark_alive(builder, *object);
            marker->eraseFromParent();
        }
        return PreservedAnalyses::allInSet<CFGAnalyses>();
    }
};

/// Whether a later instruction of the block needs the pointer itself.
bool is_used_after(const Value& pointer, const Instruction& point) {
    return any_of(pointer.users(), [&](const User* user) {
        const auto* later = cast<Instruction>(user);
        return isa<LoadInst, StoreInst, CallBase>(later) && later->getParent() == point.getParent() &&
               point.comesBefore(later) &&
               (!isa<IntrinsicInst>(later) ||
                cast<IntrinsicInst>(later)->getIntrinsicID() == Intrinsic::fake_use);
    });
}

void emit_empty_assembly(Instruction& before, ArrayRef<Value*> inputs) {
    IRBuilder<> builder(&before);
    const SmallVector<Type*> types(inputs.size(), builder.getPtrTy());
    builder
        .CreateCall(InlineAsm::get(FunctionType::get(builder.getVoidTy(), types, false), "",
                                   inputs.empty() ? "" : "r", true),
                    inputs)
        ->setDoesNotThrow();
}

} // namespace

void make_free_to_inline(CallInst& marker) {
    marker.addFnAttr(Attribute::get(marker.getContext(), "call-inline-cost", "0"));
}

void mark_alive(IRBuilder<>& builder, Value& pointer) {
    if (!is_always_alive(pointer))
        make_free_to_inline(*builder.CreateIntrinsic(Intrinsic::fake_use, {}, {&pointer}));
}

void mark_stores_seen(IRBuilder<>& builder, ArrayRef<Value*> pointers, bool clobbers) {
    auto* function = cast<Function>(builder.GetInsertBlock()
                                        ->getModule()
                                        ->getOrInsertFunction(clobbers ? clobbered_name : seen_name,
                                                              FunctionType::get(builder.getVoidTy(), true))
                                        .getCallee());
    if (!clobbers)
        function->setMemoryEffects(MemoryEffects::readOnly() | MemoryEffects::inaccessibleMemOnly());
    for (const auto kind : {Attribute::NoUnwind, Attribute::WillReturn, Attribute::NoCallback,
                            Attribute::NoFree, Attribute::NoSync})
        function->addFnAttr(kind);
    make_free_to_inline(*builder.CreateCall(function, pointers));
}

void add_marker_passes(PassBuilder& builder) {
    builder.registerPeepholeEPCallback(
        [](FunctionPassManager& passes, OptimizationLevel) { passes.addPass(DropNeedless()); });
    builder.registerOptimizerEarlyEPCallback(
        [](ModulePassManager& passes, OptimizationLevel, ThinOrFullLTOPhase) {
            passes.addPass(createModuleToFunctionPassAdaptor(LoopSimplifyPass()));
            passes.addPass(createModuleToFunctionPassAdaptor(SinkOutOfLoops()));
        });
}

void lower_markers(Module& module) {
    for (const char* name : {seen_name, clobbered_name})
        erase_calls_of(module, name, [](CallInst& marker) {
            // The code generator drops a store to a local whose life ends in the same block.
            if (any_of(make_range(marker.getIterator(), marker.getParent()->end()),
                       IsaPred<LifetimeIntrinsic>))
                emit_empty_assembly(marker, {});
        });
    for (Function& function : module) {
        for (CallInst* marker : alive_markers(function)) {
            if (Value* pointer = marker->getArgOperand(0);
                !is_always_alive(*pointer) && !is_used_after(*pointer, *marker))
                emit_empty_assembly(*marker, pointer);
            marker->eraseFromParent();
        }
    }
}

} // namespace halo::worker
