// The function is copied whole: once for each dominant value of the site that picks the version, and once
// more with no assumptions. A guard that fails jumps to the same point in that last copy, so nothing is done
// twice and nothing is undone. If nothing has been done yet, it calls the original code instead.

#include "worker/optimize/specialise.hpp"

#include "worker/extract/lines.hpp"
#include "worker/extract/restart.hpp"
#include "worker/instrument/timing.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include <deque>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr std::uint32_t odds_of_holding = 2000;

struct Guard {
    const Assumption* assumption;
    BasicBlock* check;    ///< ends where the value is known
    BasicBlock* rest;     ///< starts with `assumed`
    Instruction* assumed; ///< stands for the value in all its uses
    bool restartable;
};

bool nothing_done_before(BasicBlock* end) {
    return all_of(inverse_depth_first(end), [](const BasicBlock* block) {
        return none_of(*block, [](const Instruction& instruction) {
            const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
            return instruction.mayHaveSideEffects() && !(intrinsic && intrinsic->isAssumeLikeIntrinsic());
        });
    });
}

Guard open_guard(const Assumption& assumption, BasicBlock::iterator point) {
    BasicBlock* check = point->getParent();
    BasicBlock* rest = check->splitBasicBlock(point);
    auto* assumed = new FreezeInst(assumption.source, "", rest->begin());
    assumption.source->replaceUsesWithIf(assumed, [&](const Use& use) { return use.getUser() != assumed; });
    return {&assumption, check, rest, assumed, nothing_done_before(check)};
}

/// The original blocks of a function, bar its entry, and copies of them.
class Copies {
public:
    Copies(Function& function, size_t count) : blocks_(make_pointer_range(drop_begin(function))) {
        for (BasicBlock* block : blocks_)
            for (Instruction& instruction : *block)
                if (!instruction.use_empty())
                    instructions_.push_back(&instruction);
        while (maps_.size() + 1 < count) {
            ValueToValueMapTy& map = maps_.emplace_back();
            SmallVector<BasicBlock*> clones;
            for (BasicBlock* block : blocks_)
                map[block] = clones.emplace_back(CloneBasicBlock(block, map, "", &function));
            remapInstructionsInBlocks(clones, map);
        }
    }

    template <typename T>
    T* in(size_t copy, T* original) {
        return copy == 0 || isa<Argument>(original) ? original : cast<T>(maps_[copy - 1][original]);
    }

    void mark_fallback(size_t copy) {
        for (BasicBlock* block : blocks_)
            Lines::mark_fallback(*in(copy, block));
    }

    /// Once control can cross between the copies, a value may come from any of them.
    void rejoin_values() {
        for (Instruction* instruction : instructions_) {
            SSAUpdater updater;
            updater.Initialize(instruction->getType(), "");
            SmallVector<Use*> distant;
            for (size_t copy = 0; copy <= maps_.size(); ++copy) {
                Instruction* definition = in(copy, instruction);
                updater.AddAvailableValue(definition->getParent(), definition);
                for (Use& use : definition->uses())
                    if (isa<PHINode>(use.getUser()) ||
                        cast<Instruction>(use.getUser())->getParent() != definition->getParent())
                        distant.push_back(&use);
            }
            for (Use* use : distant)
                updater.RewriteUse(*use);
        }
    }

private:
    SmallVector<BasicBlock*> blocks_;
    SmallVector<Instruction*> instructions_;
    std::deque<ValueToValueMapTy> maps_;
};

} // namespace

void specialise(SectionModule& section, const SectionModule::Member& member,
                ArrayRef<Assumption> assumptions) {
    Function& function = *member.function;
    BasicBlock* start =
        function.getEntryBlock().splitBasicBlock(function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    SmallVector<Guard> guards;
    const Guard* selector = nullptr;
    guards.reserve(assumptions.size());
    for (const Assumption& assumption : assumptions) {
        const bool is_argument = isa<Argument>(assumption.source);
        guards.push_back(
            open_guard(assumption, is_argument ? start->begin() : point_after(*assumption.source)));
        if (is_argument)
            start = guards.back().rest;
        if (!selector && assumption.values.size() > 1)
            selector = &guards.back();
    }

    const size_t versions = selector ? selector->assumption->values.size() : 1;
    const bool needs_generic = !all_of(guards, [](const Guard& guard) { return guard.restartable; });
    Copies copies(function, versions + (needs_generic ? 1 : 0));
    if (needs_generic)
        copies.mark_fallback(versions);
    BasicBlock* restart = restart_in_original(section, member);

    const auto value_in = [](size_t version, const Guard& guard) {
        const auto& values = guard.assumption->values;
        auto* type = cast<IntegerType>(guard.assumed->getType());
        return ConstantInt::get(type, values[std::min(version, values.size() - 1)] & type->getBitMask());
    };
    IRBuilder<> builder(function.getContext());
    for (const Guard& guard : guards) {
        for (size_t version = 0; version < versions; ++version) {
            BasicBlock* miss = restart;
            if (!guard.restartable) {
                miss = count_miss(section, function, builder);
                builder.CreateBr(copies.in(versions, guard.rest));
            }
            BasicBlock* check = copies.in(version, guard.check);
            check->getTerminator()->eraseFromParent();
            builder.SetInsertPoint(check);
            // The original may never have looked at a value that is not initialised.
            SwitchInst* choice = builder.CreateSwitch(
                builder.CreateFreeze(copies.in(version, guard.assumption->source)), miss);
            SmallVector<std::uint32_t> odds{1};
            for (size_t next = 0; next < versions; ++next) {
                if (next == version || &guard == selector) {
                    choice->addCase(value_in(next, guard), copies.in(next, guard.rest));
                    odds.push_back(odds_of_holding);
                }
            }
            choice->setMetadata(LLVMContext::MD_prof,
                                MDBuilder(function.getContext()).createBranchWeights(odds));
        }
    }

    copies.rejoin_values();
    SmallVector<std::pair<Instruction*, Value*>> replacements;
    for (const Guard& guard : guards) {
        for (size_t version = 0; version < versions; ++version)
            replacements.emplace_back(copies.in(version, guard.assumed), value_in(version, guard));
        if (needs_generic)
            replacements.emplace_back(copies.in(versions, guard.assumed), nullptr);
    }
    for (const auto& [assumed, constant] : replacements) {
        assumed->replaceAllUsesWith(constant ? constant : assumed->getOperand(0));
        assumed->eraseFromParent();
    }
    removeUnreachableBlocks(function);
}

} // namespace halo::worker
