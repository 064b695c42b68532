#include "worker/instrument/traits.hpp"

#include "shim/abi/machine.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>

#include <cmath>
#include <llvm/ADT/MapVector.h>
#include <set>

using namespace llvm;

namespace halo::worker {
namespace {

/// How often each block runs.
using Frequencies = DenseMap<const BasicBlock*, double>;

constexpr double encoded_work = 0.99;   // of the hottest function
constexpr double analysed_share = 0.01; // of the section's work, for a function

/// The classes of Pinhão's Table 2.
char gene_of(const Instruction& instruction) {
    if (isa<BinaryOperator>(instruction))
        return instruction.getType()->isFPOrFPVectorTy()                 ? 'F'
               : instruction.isShift() || instruction.isBitwiseLogicOp() ? 'G'
                                                                         : 'E';
    if (isa<CastInst>(instruction))
        return isa<FPTruncInst, FPExtInst, FPToUIInst, FPToSIInst>(instruction) ? 'P' : 'O';
    // Clang writes a product and a sum as this one call.
    if (const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
        intrinsic && intrinsic->getIntrinsicID() == Intrinsic::fmuladd)
        return 'F';
    const std::pair<bool, char> classes[] = {
        {isa<BranchInst>(instruction), 'A'},
        {isa<SwitchInst>(instruction), 'B'},
        {isa<IndirectBrInst>(instruction), 'C'},
        {instruction.isTerminator(), 'D'},
        {isa<ExtractElementInst, InsertElementInst, ShuffleVectorInst>(instruction), 'H'},
        {isa<ExtractValueInst, InsertValueInst>(instruction), 'I'},
        {isa<LoadInst>(instruction), 'J'},
        {isa<StoreInst>(instruction), 'K'},
        {isa<AllocaInst>(instruction), 'L'},
        {isa<FenceInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction), 'M'},
        {isa<GetElementPtrInst>(instruction), 'N'},
        {isa<CmpInst, SelectInst, VAArgInst, LandingPadInst>(instruction), 'Q'},
        {isa<PHINode>(instruction), 'R'},
        {isa<CallInst>(instruction), 'S'},
    };
    const auto* found = find_if(classes, [](const auto& each) { return each.first; });
    return found == std::end(classes) ? 'X' : found->second;
}

double work_of(const Function& function, const Frequencies& frequencies) {
    double work = 0;
    for (const BasicBlock& block : function)
        work += frequencies.lookup(&block) * block.size();
    return work;
}

/// Cold blocks are left out, or a kernel that was inlined into main() would look like main().
std::string dna_of(const Function& function, const Frequencies& frequencies) {
    std::multimap<double, const BasicBlock*, std::greater<>> by_frequency;
    for (const BasicBlock& block : function)
        by_frequency.emplace(frequencies.lookup(&block), &block);
    DenseSet<const BasicBlock*> hot;
    double left = encoded_work * work_of(function, frequencies);
    for (std::size_t letters = 0; const auto& [frequency, block] : by_frequency) {
        if (left <= 0 || letters >= Traits::max_dna)
            break;
        hot.insert(block);
        letters += block->size();
        left -= frequency * block->size();
    }
    std::string dna;
    for (const BasicBlock& block : function)
        if (hot.contains(&block))
            for (const Instruction& instruction : block)
                dna += gene_of(instruction);
    return dna.substr(0, Traits::max_dna);
}

/// Counts executed instructions by kind.
class Census {
public:
    explicit Census(const Frequencies& frequencies) : frequencies_(frequencies) {}

    void add(Function& function) {
        const TargetLibraryInfoImpl known(function.getParent()->getTargetTriple());
        TargetLibraryInfo library(known);
        AssumptionCache assumptions(function);
        DominatorTree dominators(function);
        LoopInfo loops(dominators);
        ScalarEvolution evolution(function, library, assumptions, dominators, loops);
        MapVector<const Loop*, double> nests; // with their work
        for (BasicBlock& block : function) {
            const double runs = frequencies_.lookup(&block);
            if (runs == 0)
                continue;
            const Loop* loop = loops.getLoopFor(&block);
            add_block(block, loop, runs);
            if (loop && loop->isInnermost())
                nests[loop] += runs * block.size();
            for (Instruction& instruction : block) {
                add_kind(instruction, runs);
                if (getLoadStorePointerOperand(&instruction))
                    add_access(instruction, loop, evolution, runs);
            }
        }
        for (const auto& [loop, work] : nests)
            add_nest(*loop, evolution, work);
    }

    std::map<std::string, double> features() {
        std::map<std::string, double> features;
        const auto share = [&](const std::string& part, const std::string& whole, double scale = 1) {
            features[part] = tally_[whole] > 0 ? std::min(scale * tally_[part] / tally_[whole], 1.0) : 0;
        };
        for (const std::string access : {"reads", "writes"})
            for (const char* pattern : {".prefetched", ".scattered", ".invariant"})
                share(access + pattern, access);
        for (const char* kind : {"crosswise", "reused", "narrow"})
            share(kind, "accesses");
        // The factors spread each over the range that real code has.
        for (const auto& [kind, scale] : {std::pair("reads", 3),
                                          {"writes", 6},
                                          {"float", 3},
                                          {"divisions", 15},
                                          {"branches", 6},
                                          {"calls", 20},
                                          {"depth", 1},
                                          {"counted", 1},
                                          {"float_chain", 1},
                                          {"trips", 1},
                                          {"choices", 10},
                                          {"span", 1},
                                          {"triangular", 1},
                                          {"imperfect", 1},
                                          {"in_place", 1}})
            share(kind, "all", scale);
        return features;
    }

private:
    void add_block(const BasicBlock& block, const Loop* loop, double runs) {
        const double work = runs * block.size();
        tally_["all"] += work;
        if (!loop)
            return;
        tally_["depth"] += work * std::min(loop->getLoopDepth(), 4U) / 4;
        if (!loop->isInnermost())
            return;
        tally_["counted"] += loop->getExitingBlock() ? work : 0;
        if (any_of(loop->getHeader()->phis(),
                   [](const PHINode& phi) { return phi.getType()->isFloatingPointTy(); }))
            tally_["float_chain"] += work;
        tally_["trips"] += work * std::min(std::log2(1 + trips_of(*loop)) / 10, 1.0);
    }

    [[nodiscard]] double trips_of(const Loop& loop) const {
        const BasicBlock* before = loop.getLoopPredecessor();
        return before ? frequencies_.lookup(loop.getHeader()) / std::max(frequencies_.lookup(before), 1.0)
                      : 0;
    }

    /// What decides whether the loops around an innermost one can be exchanged or tiled, and whether that
    /// pays.
    void add_nest(const Loop& loop, ScalarEvolution& evolution, double work) {
        const Loop* outer = loop.getParentLoop();
        if (!outer)
            return;
        tally_["span"] +=
            work * std::clamp(std::log2(1 + trips_of(loop) * trips_of(*outer)) / 8 - 1.5, 0.0, 1.0);
        const auto varies = [&](const Loop* each) {
            const SCEV* trips = evolution.getBackedgeTakenCount(each);
            return !isa<SCEVCouldNotCompute>(trips) &&
                   !evolution.isLoopInvariant(trips, loop.getOutermostLoop());
        };
        tally_["triangular"] += varies(&loop) || varies(outer) ? work : 0;
        const auto stores_beside = [&](const BasicBlock* block) {
            return !loop.contains(block) && any_of(*block, IsaPred<StoreInst>);
        };
        tally_["imperfect"] += any_of(outer->blocks(), stores_beside) ? work : 0;

        std::map<const SCEV*, std::set<const SCEV*>> places; // by their arrays
        std::set<const SCEV*> written;
        for (BasicBlock* block : outer->blocks()) {
            for (Instruction& access : *block) {
                Value* pointer = getLoadStorePointerOperand(&access);
                const SCEV* array = pointer ? evolution.getPointerBase(evolution.getSCEV(pointer)) : nullptr;
                if (pointer)
                    places[array].insert(evolution.getSCEV(pointer));
                if (isa<StoreInst>(access))
                    written.insert(array);
            }
        }
        tally_["in_place"] +=
            any_of(written, [&](const SCEV* array) { return places[array].size() > 1; }) ? work : 0;
    }

    void add_kind(const Instruction& instruction, double runs) {
        if (gene_of(instruction) == 'F')
            tally_["float"] += runs;
        if (instruction.isIntDivRem() || instruction.getOpcode() == Instruction::FDiv)
            tally_["divisions"] += runs;
        if (isa<CallBase>(instruction) && !isa<IntrinsicInst>(instruction))
            tally_["calls"] += runs;
        if (isa<SelectInst, MinMaxIntrinsic>(instruction))
            tally_["choices"] += runs;
        if (instruction.isTerminator() && instruction.getNumSuccessors() > 1)
            tally_["branches"] += runs;
    }

    /// The patterns of Ruvinskiy's §4.1.2. A crosswise access is scattered, but an outer loop walks along it.
    /// A reused one is the same in each iteration of that loop.
    void add_access(Instruction& access, const Loop* loop, ScalarEvolution& evolution, double runs) {
        const std::string kind = isa<LoadInst>(access) ? "reads" : "writes";
        const SCEV* address = evolution.getSCEV(getLoadStorePointerOperand(&access));
        const auto follows = [&](const Loop* along) {
            return SCEVExprContains(address, [&](const SCEV* part) {
                const auto* recurrence = dyn_cast<SCEVAddRecExpr>(part);
                const auto* unknown = dyn_cast<SCEVUnknown>(part);
                return recurrence ? recurrence->getLoop() == along
                                  : unknown && !evolution.isLoopInvariant(part, along);
            });
        };
        const auto walks = [&](const Loop* along) {
            return SCEVExprContains(address, [&](const SCEV* part) {
                const auto* recurrence = dyn_cast<SCEVAddRecExpr>(part);
                const auto* step = recurrence && recurrence->getLoop() == along
                                       ? dyn_cast<SCEVConstant>(recurrence->getStepRecurrence(evolution))
                                       : nullptr;
                return step && step->getAPInt().abs().ule(abi::cache_line);
            });
        };
        tally_["accesses"] += runs;
        tally_[kind] += runs;
        tally_["narrow"] += access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)) < 8 ? runs : 0;
        tally_["reused"] += loop && loop->getParentLoop() && !follows(loop->getParentLoop()) ? runs : 0;
        if (loop && evolution.isLoopInvariant(address, loop)) {
            tally_[kind + ".invariant"] += runs;
        } else if (loop && walks(loop)) {
            tally_[kind + ".prefetched"] += runs;
        } else {
            tally_[kind + ".scattered"] += runs;
            if (loop && loop->getParentLoop() && walks(loop->getParentLoop()))
                tally_["crosswise"] += runs;
        }
    }

    const Frequencies& frequencies_;
    std::map<std::string, double> tally_;
};

Traits traits_of(const SectionModule& section, const Frequencies& frequencies) {
    std::multimap<double, Function*, std::greater<>> by_work;
    double total = 0;
    for (const SectionModule::Member& member : section.members())
        total += by_work.emplace(work_of(*member.function, frequencies), member.function)->first;
    Census census(frequencies);
    for (const auto& [work, function] : by_work)
        if (work >= analysed_share * total)
            census.add(*function);
    return {dna_of(*by_work.begin()->second, frequencies), census.features()};
}

} // namespace

Traits measured_traits(const SectionModule& section, const Counts& counts) {
    Frequencies frequencies;
    for (const auto& [block, count] : counts.blocks)
        frequencies[block] = static_cast<double>(count);
    return traits_of(section, frequencies);
}

Traits estimated_traits(const SectionModule& section) {
    Frequencies frequencies;
    // Callers mostly stand before their callees. A member with no known caller counts as called once.
    DenseMap<const Function*, double> calls;
    for (const SectionModule::Member& member : section.members()) {
        Function& function = *member.function;
        const double entries = calls.lookup_or(&function, 1);
        const LoopInfo loops{DominatorTree(function)};
        const BranchProbabilityInfo probabilities(function, loops);
        const BlockFrequencyInfo estimate(function, probabilities, loops);
        for (const BasicBlock& block : function) {
            const double runs = entries * static_cast<double>(estimate.getBlockFreq(&block).getFrequency()) /
                                static_cast<double>(estimate.getEntryFreq().getFrequency());
            frequencies[&block] = runs;
            for (const Instruction& instruction : block)
                if (const auto* call = dyn_cast<CallBase>(&instruction); call && call->getCalledFunction())
                    calls[call->getCalledFunction()] += runs;
        }
    }
    return traits_of(section, frequencies);
}

} // namespace halo::worker
