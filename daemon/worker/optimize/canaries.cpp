#include "worker/optimize/canaries.hpp"

#include "processor/backend.hpp"
#include "worker/load/calls.hpp"
#include "worker/load/markers.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/xxhash.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace halo::worker {
namespace {

// Both markers take the canary's place, and the identity of the function that it belongs to.
constexpr char set_name[] = "halo.canary.set";
constexpr char check_name[] = "halo.canary.check";
constexpr char carrier_kind[] = "halo.carrier";

constexpr std::size_t most_carried = 4;
constexpr std::uint64_t largest_frame = 512;
/// The build's frame may have had so much padding, in which a small overrun went unnoticed.
constexpr std::uint64_t slack = 16;

using Points = SmallSetVector<Instruction*, 4>;

struct Life {
    AllocaInst* local;
    Points starts; ///< it begins after each of these
    Points ends;
};

std::uint64_t identity(const Function& function) {
    return xxh3_64bits(function.getName());
}

bool marks(const Instruction& instruction, Intrinsic::ID kind, const AllocaInst& local) {
    const auto* marker = dyn_cast<LifetimeIntrinsic>(&instruction);
    return marker && marker->getIntrinsicID() == kind && marker->getArgOperand(0) == &local;
}

/// The places where a local's life would end that follow some points, with no start or end between.
Points ends_after(ArrayRef<Instruction*> points, const AllocaInst& local) {
    Points ends;
    SmallPtrSet<BasicBlock*, 16> seen;
    auto pending = to_vector(map_range(points, [](Instruction* each) { return each->getNextNode(); }));
    while (!pending.empty()) {
        Instruction* each = pending.pop_back_val();
        if (isa<ReturnInst>(each) || marks(*each, Intrinsic::lifetime_end, local)) {
            ends.insert(each);
        } else if (each->isTerminator()) {
            for (BasicBlock* next : successors(each))
                if (seen.insert(next).second)
                    pending.push_back(&next->front());
        } else if (!marks(*each, Intrinsic::lifetime_start, local)) {
            pending.push_back(each->getNextNode());
        }
    }
    return ends;
}

/// Nothing if some end is reached both with and without a life before it.
std::optional<Life> life_of(AllocaInst& local) {
    Life life{&local};
    SmallVector<Instruction*> dead;
    for (Instruction& each : instructions(*local.getFunction())) {
        if (marks(each, Intrinsic::lifetime_start, local))
            life.starts.insert(&each);
        else if (marks(each, Intrinsic::lifetime_end, local))
            dead.push_back(&each);
    }
    if (life.starts.empty())
        life.starts.insert(&local);
    else
        dead.push_back(&local);
    life.ends = ends_after(life.starts.getArrayRef(), local);
    const bool is_unclear =
        any_of(ends_after(dead, local), [&](Instruction* end) { return life.ends.contains(end); });
    return is_unclear ? std::nullopt : std::optional(life);
}

void mark(const char* name, BasicBlock::iterator before, AllocaInst& local, std::uint64_t place) {
    IRBuilder<> builder(&*before);
    FunctionCallee marker = local.getModule()->getOrInsertFunction(name, builder.getVoidTy(),
                                                                   builder.getPtrTy(), builder.getInt64Ty());
    auto& function = *cast<Function>(marker.getCallee());
    function.setOnlyAccessesInaccessibleMemOrArgMem();
    for (const auto kind :
         {Attribute::NoUnwind, Attribute::NoMerge, Attribute::NoCallback, Attribute::NoFree})
        function.addFnAttr(kind);
    make_free_to_inline(*builder.CreateCall(marker, {builder.CreatePtrAdd(&local, builder.getInt64(place)),
                                                     builder.getInt64(identity(*local.getFunction()))}));
}

void add_canary(const Life& life) {
    AllocaInst& local = *life.local;
    LLVMContext& context = local.getContext();
    const std::uint64_t place = alignTo(*local.getAllocationSize(local.getDataLayout()) + slack, 8);
    local.setAllocatedType(ArrayType::get(Type::getInt8Ty(context), place + 8));
    local.setOperand(0, ConstantInt::get(local.getArraySize()->getType(), 1));
    local.setAlignment(std::max(local.getAlign(), Align(8)));
    local.setMetadata(carrier_kind, MDNode::get(context, {}));
    for (Instruction* start : life.starts) {
        auto point = std::next(start->getIterator());
        while (isa<AllocaInst>(point))
            ++point;
        mark(set_name, point, local, place);
    }
    for (Instruction* end : life.ends)
        mark(check_name, end->getIterator(), local, place);
}

bool carry_canaries(Function& function) {
    const Module& module = *function.getParent();
    if (module.getModuleFlag("stack-protector-guard") || module.getModuleFlag("stack-protector-guard-reg") ||
        module.getModuleFlag("stack-protector-guard-offset") ||
        any_of(function, [](const BasicBlock& block) { return block.getTerminatingMustTailCall(); }))
        return false;
    SmallVector<Life> lives;
    std::uint64_t frame = 0;
    for (Instruction& each : instructions(function)) {
        auto* local = dyn_cast<AllocaInst>(&each);
        if (!local)
            continue;
        if (!local->isStaticAlloca())
            return false;
        frame += *local->getAllocationSize(module.getDataLayout());
        if (local->hasMetadata(carrier_kind))
            continue;
        const std::optional<Life> life = life_of(*local);
        if (!life || lives.size() == most_carried)
            return false;
        lives.push_back(*life);
    }
    if (frame > largest_frame)
        return false;
    for_each(lives, add_canary);
    return true;
}

struct AllowInlining : PassInfoMixin<AllowInlining> {
    explicit AllowInlining(bool carries) : carries(carries) {}

    PreservedAnalyses run(Function& function, FunctionAnalysisManager&) const {
        if (!function.hasFnAttribute(canary_attribute))
            return PreservedAnalyses::all();
        if (none_of(instructions(function), IsaPred<AllocaInst>)) {
            function.removeFnAttr(Attribute::StackProtectReq);
            function.addFnAttr(Attribute::StackProtectStrong);
        } else if (!carries || !carry_canaries(function)) {
            return PreservedAnalyses::all();
        }
        // Its caller inherits the protection of the frame, which keeps spilled registers below the locals.
        function.removeFnAttr(Attribute::NoInline);
        function.removeFnAttr(canary_attribute);
        return PreservedAnalyses::allInSet<CFGAnalyses>();
    }

    bool carries;
};

void spell_out(CallInst& marker) {
    IRBuilder<> builder(&marker);
    Type* word = builder.getInt64Ty();
    Value* reference =
        builder.CreateLoad(word, Backend::of(*marker.getModule()).canary_reference(builder), true);
    Value* place = marker.getArgOperand(0);
    if (marker.getCalledOperand()->getName() == set_name) {
        builder.CreateStore(reference, place, true);
        return;
    }
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(
        builder.CreateICmpNE(builder.CreateLoad(word, place, true), reference), &marker, true,
        MDBuilder(marker.getContext()).createUnlikelyBranchWeights()));
    const auto through_slot = AttributeList().addFnAttribute(marker.getContext(), Attribute::NonLazyBind);
    builder
        .CreateCall(
            marker.getModule()->getOrInsertFunction("__stack_chk_fail", through_slot, builder.getVoidTy()))
        ->setDoesNotReturn();
}

} // namespace

void add_canary_pass(PassBuilder& builder, bool carries) {
    builder.registerScalarOptimizerLateEPCallback(
        [=](FunctionPassManager& passes, OptimizationLevel) { passes.addPass(AllowInlining(carries)); });
}

void lower_canaries(Module& module) {
    for (const char* name : {set_name, check_name})
        erase_calls_of(module, name, [](CallInst& marker) {
            if (!cast<ConstantInt>(marker.getArgOperand(1))->equalsInt(identity(*marker.getFunction())))
                spell_out(marker);
        });
}

} // namespace halo::worker
