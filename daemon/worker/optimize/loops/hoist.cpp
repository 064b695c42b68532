#include "shim/abi/machine.h"
#include "worker/optimize/loops/footprint.hpp"
#include "worker/optimize/loops/passes.hpp"

#include <llvm/Analysis/Loads.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <numeric>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr unsigned largest_loop = 1500; // instructions
constexpr unsigned most_tests = 48;
constexpr unsigned most_loops = 24;

SmallVector<Instruction*> writers_in(const Loop& loop) {
    SmallVector<Instruction*> writers;
    for (BasicBlock* block : loop.blocks())
        for (Instruction& instruction : *block)
            if ((instruction.mayHaveSideEffects() || instruction.isAtomic()) && !is_annotation(instruction))
                writers.push_back(&instruction);
    return writers;
}

bool is_plain_store(const Instruction* instruction) {
    return isa<StoreInst>(instruction) && cast<StoreInst>(instruction)->isSimple();
}

/// The successor that the profile shows a branch nearly always to take.
std::optional<unsigned> usual_successor(const Instruction& terminator) {
    SmallVector<std::uint32_t> weights;
    if (!isa<BranchInst, SwitchInst>(terminator) || !extractBranchWeights(terminator, weights))
        return std::nullopt;
    const auto* most = max_element(weights);
    const std::uint64_t total = std::accumulate(weights.begin(), weights.end(), std::uint64_t{0});
    const unsigned successor = most - weights.begin();
    if ((total - *most) * 500 > total || (isa<SwitchInst>(terminator) && successor == 0))
        return std::nullopt;
    return successor;
}

/// Turns one loop into a copy for which its settings are fixed, behind tests that fall back on the old loop.
class Hoister {
public:
    Hoister(BasicBlock& header, FunctionAnalysisManager& analyses)
        : header_(&header), function_(*header.getParent()), analyses_(analyses) {}

    /// Returns the header of the old loop if the attempt came to nothing.
    BasicBlock* run() {
        copy_loop();
        while (hoist_invariants() || fix_a_branch()) {
        }
        if (Value* safe = loop() ? stores_miss_settings() : nullptr) {
            remark_on(*loop(), "Hoisted");
            require(safe);
            return nullptr;
        }
        way_in_->setCondition(ConstantInt::getFalse(function_.getContext()));
        ConstantFoldTerminator(way_in_->getParent());
        removeUnreachableBlocks(function_);
        return cast_or_null<BasicBlock>(old_header_);
    }

private:
    void changed_control_flow() { analyses_.invalidate(function_, PreservedAnalyses::none()); }

    /// Null if fixing a branch has left no loop.
    Loop* loop() {
        auto* header = cast_or_null<BasicBlock>(header_);
        Loop* found = header ? analyses_.getResult<LoopAnalysis>(function_).getLoopFor(header) : nullptr;
        return found && found->getHeader() == header && found->getLoopPreheader() && found->getLoopLatch()
                   ? found
                   : nullptr;
    }

    void copy_loop() {
        Loop& original = *loop();
        BasicBlock* fork = original.getLoopPreheader();
        BasicBlock* preheader = fork->splitBasicBlock(fork->getTerminator());
        SmallVector<BasicBlock*> exits;
        original.getUniqueExitBlocks(exits);

        ValueToValueMapTy to_old;
        SmallVector<BasicBlock*> blocks{preheader};
        append_range(blocks, original.blocks());
        SmallVector<BasicBlock*> clones;
        for (BasicBlock* block : blocks)
            to_old[block] = clones.emplace_back(CloneBasicBlock(block, to_old, "", &function_));
        remapInstructionsInBlocks(clones, to_old);
        for (BasicBlock* exit : exits)
            for (PHINode& phi : exit->phis())
                for (const unsigned i : seq(phi.getNumIncomingValues()))
                    if (Value* from = to_old.lookup(phi.getIncomingBlock(i)))
                        phi.addIncoming(to_old.count(phi.getIncomingValue(i))
                                            ? &*to_old[phi.getIncomingValue(i)]
                                            : phi.getIncomingValue(i),
                                        cast<BasicBlock>(from));

        fallback_ = clones.front();
        old_header_ = &*to_old[header_];
        way_in_ = BranchInst::Create(preheader, fallback_, ConstantInt::getTrue(function_.getContext()));
        // A condition that no simplification looks through keeps the old loop alive until the end.
        way_in_->setCondition(
            new FreezeInst(way_in_->getCondition(), "", fork->getTerminator()->getIterator()));
        ReplaceInstWithInst(fork->getTerminator(), way_in_);
        for (BasicBlock* block = fork; block && note_accesses(*block);
             block = block->getUniquePredecessor()) {
        }
        changed_control_flow();
    }

    /// Collects addresses that are known to be mapped at the end of a block. False at a call that may unmap.
    bool note_accesses(BasicBlock& block) {
        for (Instruction& instruction : reverse(block)) {
            if (isa<CallBase>(instruction) && instruction.mayWriteToMemory() && !is_annotation(instruction))
                return false;
            if (Value* pointer = getLoadStorePointerOperand(&instruction))
                mapped_.push_back(pointer);
        }
        return true;
    }

    /// Goes on to the loop only if `condition` holds.
    void require(Value* condition) {
        BasicBlock* test = loop()->getLoopPreheader();
        BasicBlock* rest = test->splitBasicBlock(test->getTerminator());
        test->getTerminator()->eraseFromParent();
        IRBuilder<> builder(test);
        builder.CreateCondBr(builder.CreateFreeze(condition), rest, fallback_,
                             MDBuilder(builder.getContext()).createLikelyBranchWeights());
        changed_control_flow();
    }

    /// A field lies on a mapped page if it shares that page with another field that has just been used.
    Value* shares_a_mapped_page(LoadInst& load) {
        const Value* base = load.getPointerOperand()->stripInBoundsConstantOffsets();
        const auto* neighbour =
            find_if(mapped_, [&](Value* each) { return each->stripInBoundsConstantOffsets() == base; });
        if (neighbour == mapped_.end() ||
            load.getAlign() < load.getDataLayout().getTypeStoreSize(load.getType()))
            return nullptr;
        IRBuilder<> builder(loop()->getLoopPreheader()->getTerminator());
        Value* difference =
            builder.CreateXor(builder.CreatePtrToInt(*neighbour, builder.getInt64Ty()),
                              builder.CreatePtrToInt(load.getPointerOperand(), builder.getInt64Ty()));
        return builder.CreateICmpULT(difference, builder.getInt64(abi::least_page_size));
    }

    bool is_written_here(LoadInst& load) {
        AAResults& aliases = analyses_.getResult<AAManager>(function_);
        return any_of(writers_in(*loop()), [&](Instruction* writer) {
            return is_plain_store(writer) && loop()->isLoopInvariant(getLoadStorePointerOperand(writer)) &&
                   aliases.alias(MemoryLocation::get(writer), MemoryLocation::get(&load)) >=
                       AliasResult::PartialAlias;
        });
    }

    bool hoist_invariants() {
        Loop* current = loop();
        if (!current)
            return false;
        LoopBlocksRPO blocks(current);
        blocks.perform(&analyses_.getResult<LoopAnalysis>(function_));
        const DominatorTree& dominators = analyses_.getResult<DominatorTreeAnalysis>(function_);
        SmallVector<BasicBlock*> ends{current->getLoopLatch()};
        current->getExitingBlocks(ends);

        bool changed = false;
        bool memory_as_before = true;
        for (BasicBlock* block : blocks) {
            const bool always_runs =
                all_of(ends, [&](BasicBlock* end) { return dominators.dominates(block, end); });
            for (Instruction& instruction : make_early_inc_range(*block)) {
                memory_as_before &= !instruction.mayHaveSideEffects() || is_annotation(instruction);
                if (auto* phi = dyn_cast<PHINode>(&instruction)) {
                    if (Value* only = phi->hasConstantValue(); only && current->isLoopInvariant(only)) {
                        phi->replaceAllUsesWith(only);
                        phi->eraseFromParent();
                    }
                    continue;
                }
                auto* load = dyn_cast<LoadInst>(&instruction);
                if (!current->hasLoopInvariantOperands(&instruction) ||
                    (load ? !load->isSimple() || is_written_here(*load) : instruction.mayReadOrWriteMemory()))
                    continue;
                instruction.dropUBImplyingAttrsAndMetadata(LLVMContext::MD_tbaa);
                const bool safe =
                    isSafeToSpeculativelyExecute(&instruction) || (load && always_runs && memory_as_before);
                Value* mapped = load && !safe ? shares_a_mapped_page(*load) : nullptr;
                if (!safe && !mapped)
                    continue;
                if (mapped)
                    require(mapped);
                move_out(instruction);
                if (mapped)
                    return true;
                changed = true;
            }
        }
        return changed;
    }

    void move_out(Instruction& instruction) {
        instruction.moveBefore(loop()->getLoopPreheader()->getTerminator()->getIterator());
        // One value for each setting lets the loop's bounds be seen to be fixed.
        const auto* same = find_if(moved_, [&](const WeakVH& each) {
            return each && cast<Instruction>(each)->isIdenticalTo(&instruction);
        });
        if (auto* load = dyn_cast<LoadInst>(&instruction)) {
            // Each load keeps its own type, which says what stores it must be tested against.
            settings_.push_back(load);
            mapped_.push_back(load->getPointerOperand());
        }
        if (same == moved_.end())
            moved_.emplace_back(&instruction);
        else
            instruction.replaceAllUsesWith(*same);
    }

    bool fix_a_branch() {
        Loop* current = loop();
        for (BasicBlock* block : current ? current->getBlocks() : ArrayRef<BasicBlock*>()) {
            Instruction* branch = block->getTerminator();
            const std::optional<unsigned> usual = usual_successor(*branch);
            if (!usual || !current->isLoopInvariant(branch->getOperand(0)) ||
                !current->contains(branch->getSuccessor(*usual)))
                continue;
            IRBuilder<> builder(current->getLoopPreheader()->getTerminator());
            Value* value = isa<BranchInst>(branch)
                               ? builder.getInt1(*usual == 0)
                               : (cast<SwitchInst>(branch)->case_begin() + (*usual - 1))->getCaseValue();
            Value* holds = builder.CreateICmpEQ(branch->getOperand(0), value);
            branch->setOperand(0, value);
            require(holds);
            ConstantFoldTerminator(block);
            EliminateUnreachableBlocks(function_, nullptr, true);
            changed_control_flow();
            return true;
        }
        return false;
    }

    /// A loop that waits for another thread to set a plain flag is wrong by the standard, but may work as
    /// built. It must not be left to wait for ever.
    bool is_counted(const Loop& loop) {
        ScalarEvolution& evolution = analyses_.getResult<ScalarEvolutionAnalysis>(function_);
        SmallVector<BasicBlock*> exiting;
        loop.getExitingBlocks(exiting);
        return any_of(exiting, [&](BasicBlock* block) {
            return !loop.isLoopInvariant(block->getTerminator()->getOperand(0)) &&
                   !isa<SCEVCouldNotCompute>(
                       evolution.getExitCount(&loop, block, ScalarEvolution::SymbolicMaximum));
        });
    }

    /// Null if that cannot be tested, or if nothing was gained.
    Value* stores_miss_settings() {
        changed_control_flow();
        Loop& current = *loop();
        const SmallVector<Instruction*> writers = writers_in(current);
        if (moved_.empty() || !all_of(writers, is_plain_store) ||
            !all_of(current.getLoopsInPreorder(), [&](Loop* each) { return is_counted(*each); }))
            return nullptr;
        AAResults& aliases = analyses_.getResult<AAManager>(function_);
        Footprints footprints(current, analyses_.getResult<ScalarEvolutionAnalysis>(function_),
                              [](const Value*) { return true; });
        SmallVector<std::pair<Footprint, Footprint>> pairs;
        for (Instruction* store : writers) {
            for (LoadInst* setting : settings_) {
                if (never_overlap(address_of(*store), address_of(*setting), current, aliases))
                    continue;
                pairs.emplace_back(footprints.whole(footprints.of(address_of(*store))),
                                   footprints.of(address_of(*setting)));
                if (!pairs.back().first.bounded || !pairs.back().second.bounded || pairs.size() > most_tests)
                    return nullptr;
            }
        }
        Value* safe = footprints.valid();
        for (const auto& [written, read] : pairs)
            safe = footprints.builder.CreateAnd(footprints.apart(written, read), safe);
        return safe;
    }

    WeakVH header_;
    Function& function_;
    FunctionAnalysisManager& analyses_;
    BranchInst* way_in_ = nullptr;
    BasicBlock* fallback_ = nullptr;
    WeakVH old_header_;
    SmallVector<WeakVH> moved_;
    SmallVector<LoadInst*> settings_;
    SmallVector<Value*> mapped_;
};

bool has_calls(const Loop& loop) {
    return any_of(writers_in(loop), IsaPred<CallBase>);
}

/// An element that the loop around walks over is data. A test for its sake would only hide that loop's shape.
bool is_setting(const LoadInst& load, const Loop& loop) {
    const Loop* around = loop.getParentLoop();
    return loop.hasLoopInvariantOperands(&load) && !load.getType()->isFloatingPointTy() &&
           (!around || around->hasLoopInvariantOperands(&load) || has_calls(*around));
}

bool is_worth_a_try(const Loop& loop) {
    unsigned size = 0;
    bool reads_a_setting = false;
    for (const BasicBlock* block : loop.blocks()) {
        size += block->size();
        reads_a_setting |= any_of(*block, [&](const Instruction& each) {
            return isa<LoadInst>(each) && is_setting(cast<LoadInst>(each), loop);
        });
    }
    return reads_a_setting && size <= largest_loop && loop.isLoopSimplifyForm() && loop.isSafeToClone() &&
           none_of(loop.blocks(), [](const BasicBlock* block) { return block->hasAddressTaken(); });
}

} // namespace

void hoist_settings(Function& function, FunctionAnalysisManager& analyses) {
    SmallVector<WeakVH> pending;
    for (const Loop* loop : analyses.getResult<LoopAnalysis>(function))
        pending.emplace_back(loop->getHeader());
    for (unsigned attempts = 0; !pending.empty() && attempts < most_loops;) {
        auto* header = cast_or_null<BasicBlock>(pending.pop_back_val());
        const auto find_loop = [&]() -> Loop* {
            analyses.invalidate(function, PreservedAnalyses::none());
            Loop* loop = header ? analyses.getResult<LoopAnalysis>(function).getLoopFor(header) : nullptr;
            return loop && loop->getHeader() == header ? loop : nullptr;
        };
        Loop* loop = find_loop();
        if (!loop)
            continue;
        DominatorTree& dominators = analyses.getResult<DominatorTreeAnalysis>(function);
        LoopInfo& loops = analyses.getResult<LoopAnalysis>(function);
        simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr, false);
        formLCSSARecursively(*loop, dominators, &loops, nullptr);
        if (is_worth_a_try(*loop)) {
            ++attempts;
            header = Hoister(*header, analyses).run();
            loop = find_loop();
        }
        for (const Loop* inner : loop ? ArrayRef(loop->getSubLoops()) : ArrayRef<Loop*>())
            pending.emplace_back(inner->getHeader());
    }
    analyses.invalidate(function, PreservedAnalyses::none());
}

} // namespace halo::worker
