// Chooses, for each nest, the loop whose iterations run side by side, and how many.

#include "worker/optimize/loops/lanes.hpp"
#include "worker/optimize/loops/passes.hpp"

#include <llvm/Analysis/TargetTransformInfo.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr unsigned most_lanes = 64;
/// Each scattered lane is a stream of its own through memory.
constexpr unsigned most_scattered_lanes = 8;

/// LLVM's own vectorizer serves an innermost loop that walks along arrays, unless it reads a fixed element of
/// one that it writes: that fails its one test for the whole loop.
bool is_left_to_llvm(const Lanes& lanes) {
    return none_of(lanes.conflicts, [&](const Lanes::Conflict& conflict) {
        const auto base = [&](Access* access) {
            return lanes.evolution.getPointerBase(lanes.evolution.getSCEV(*access));
        };
        return lanes.accesses.lookup(conflict.other).stride->isZero() &&
               base(conflict.store) == base(conflict.other);
    });
}

std::unique_ptr<Lanes> choose_for_vectors(Loop& innermost, FunctionAnalysisManager& analyses,
                                          unsigned level) {
    std::unique_ptr<Lanes> best;
    unsigned at = 1;
    for (Loop* loop = &innermost; loop; loop = loop->getParentLoop(), ++at) {
        auto lanes =
            level == 0 || level == at ? Lanes::analyse(*loop, Lanes::Form::Vector, analyses) : nullptr;
        if (lanes && (!best || lanes->scattered_accesses() < best->scattered_accesses()))
            best = std::move(lanes);
    }
    return level == 0 && best && best->loop.isInnermost() && is_left_to_llvm(*best) ? nullptr
                                                                                    : std::move(best);
}

/// The nearest loop around the one that goes into vectors.
std::unique_ptr<Lanes> choose_for_jamming(Loop& innermost, FunctionAnalysisManager& analyses,
                                          LockstepOptions options) {
    const auto vectors = options.registers ? choose_for_vectors(innermost, analyses, options.level) : nullptr;
    unsigned skipped = 0;
    for (Loop* loop = (vectors ? vectors->loop : innermost).getParentLoop(); loop;
         loop = loop->getParentLoop())
        if (auto lanes = Lanes::analyse(*loop, Lanes::Form::Jammed, analyses);
            lanes && skipped++ == options.jam_skip)
            return lanes;
    return nullptr;
}

/// Calls `choose` for each innermost loop that no transformed loop holds. `widths` gives the widest and the
/// narrowest group.
void transform_nests(Function& function, FunctionAnalysisManager& analyses,
                     function_ref<std::unique_ptr<Lanes>(Loop&)> choose,
                     function_ref<std::pair<unsigned, unsigned>(const Lanes&)> widths) {
    SmallVector<BasicBlock*> innermost;
    for (const Loop* loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder())
        if (loop->isInnermost())
            innermost.push_back(loop->getHeader());

    SmallPtrSet<BasicBlock*, 32> done;
    for (BasicBlock* header : innermost) {
        auto lanes = done.contains(header)
                         ? nullptr
                         : choose(*analyses.getResult<LoopAnalysis>(function).getLoopFor(header));
        if (!lanes)
            continue;
        auto [widest, narrowest] = widths(*lanes);
        if (const unsigned most = lanes->evolution.getSmallConstantMaxTripCount(&lanes->loop))
            widest = std::min(widest, bit_floor(most));
        if (widest < 2)
            continue;
        done.insert_range(lanes->loop.blocks());
        remark_on(lanes->loop, lanes->form == Lanes::Form::Vector ? "Lockstep" : "Jammed", widest);
        widen(*lanes, widest, std::min(widest, narrowest));
        lanes.reset();
        analyses.invalidate(function, PreservedAnalyses::none());
    }
}

} // namespace

void jam_loops(Function& function, FunctionAnalysisManager& analyses, LockstepOptions options) {
    transform_nests(
        function, analyses, [&](Loop& loop) { return choose_for_jamming(loop, analyses, options); },
        [&](const Lanes&) { return std::pair(options.jam, options.jam); });
}

void run_in_lockstep(Function& function, FunctionAnalysisManager& analyses, LockstepOptions options) {
    const unsigned register_bits = analyses.getResult<TargetIRAnalysis>(function).getRegisterBitWidth(
        TargetTransformInfo::RGK_FixedWidthVector);
    transform_nests(
        function, analyses, [&](Loop& loop) { return choose_for_vectors(loop, analyses, options.level); },
        [&](const Lanes& lanes) {
            const unsigned per_register = std::max(register_bits / lanes.element_bits(), 2U);
            return std::pair(std::min(per_register * options.registers,
                                      lanes.scattered_accesses() ? most_scattered_lanes : most_lanes),
                             std::max(per_register / 2, 2U));
        });
}

} // namespace halo::worker
