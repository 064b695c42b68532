#include "worker/optimize/hot_loops.hpp"

#include "model/knob_table.hpp"
#include "worker/optimize/specialise.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <deque>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr double hot_share = 0.05;
constexpr unsigned inlinable_size = 150;

/// The innermost loops of a section, hottest first.
class InnerLoops {
public:
    InnerLoops(const SectionModule& section, const Counts& counts) {
        for (const SectionModule::Member& member : section.members()) {
            for (Loop* loop : forests_.emplace_back(DominatorTree(*member.function)).getLoopsInPreorder()) {
                double work = 0;
                for (const BasicBlock* block : loop->blocks())
                    work += counts.work(*block) + work_of_callees(*block, counts);
                if (loop->isInnermost() && work > 0 && is_kernel(*loop, counts))
                    by_share.emplace(work / counts.total_work, loop);
            }
        }
    }

    [[nodiscard]] SmallVector<Loop*> hot() const {
        SmallVector<Loop*> loops;
        for (const auto& [share, loop] : by_share)
            if (share >= hot_share && loops.size() < max_hot_loops)
                loops.push_back(loop);
        return loops;
    }

    std::multimap<double, Loop*, std::greater<>> by_share;

private:
    static const Function* inlinable_callee(const Instruction& instruction) {
        const auto* call = dyn_cast<CallBase>(&instruction);
        const Function* callee = call ? call->getCalledFunction() : nullptr;
        return callee && !callee->isDeclaration() && callee->getInstructionCount() <= inlinable_size
                   ? callee
                   : nullptr;
    }

    static double work_of_callees(const BasicBlock& block, const Counts& counts) {
        double work = 0;
        for (const Instruction& instruction : block)
            if (const Function* callee = inlinable_callee(instruction);
                callee && counts.entries(*callee) != 0)
                work += counts.work(*callee) * static_cast<double>(counts.of(block)) /
                        static_cast<double>(counts.entries(*callee));
        return work;
    }

    /// Whether loop transformations have a chance: a small body that calls nothing which stays a call.
    static bool is_kernel(const Loop& loop, const Counts& counts) {
        return loop.getNumBlocks() <= 24 && none_of(loop.blocks(), [&](const BasicBlock* block) {
                   return counts.of(*block) != 0 && any_of(*block, [](const Instruction& each) {
                              return isa<CallBase>(each) && !isa<IntrinsicInst>(each) &&
                                     !inlinable_callee(each);
                          });
               });
    }

    std::deque<LoopInfo> forests_;
};

void add_hint(Loop& loop, StringRef name, std::optional<int> value = std::nullopt, unsigned bits = 32) {
    LLVMContext& context = loop.getHeader()->getContext();
    SmallVector<Metadata*> hint{MDString::get(context, name)};
    if (value)
        hint.push_back(ConstantAsMetadata::get(ConstantInt::get(Type::getIntNTy(context, bits), *value)));
    loop.setLoopID(
        makePostTransformationMetadata(context, loop.getLoopID(), name, MDNode::get(context, hint)));
}

} // namespace

SectionShape describe_shape(const SectionModule& section, const Counts& counts) {
    SectionShape shape{.functions = static_cast<unsigned>(section.members().size())};
    for (const SectionModule::Member& member : section.members()) {
        shape.instructions += member.function->getInstructionCount();
        shape.stable_values += choose_assumptions(*member.function, counts, 2).size();
        shape.float_math |= any_of(instructions(*member.function), [&](const Instruction& each) {
            return each.isBinaryOp() && each.getType()->isFPOrFPVectorTy() && counts.of(each) != 0;
        });
    }
    const InnerLoops loops(section, counts);
    for (const auto& [share, loop] : loops.by_share) {
        shape.loop_share += share;
        // A function that is all loop is likely to be inlined into another.
        const Function& function = *loop->getHeader()->getParent();
        if (!loop->isOutermost() ||
            (&function != section.root().function && function.getInstructionCount() <= inlinable_size))
            shape.nest_share += share;
    }
    for (const Loop* loop : loops.hot()) {
        ++shape.hot_loops;
        shape.float_reduction |= any_of(
            loop->getHeader()->phis(), [](const PHINode& phi) { return phi.getType()->isFloatingPointTy(); });
    }
    return shape;
}

void apply_loop_knobs(const SectionModule& section, const Counts& counts,
                      const Configuration& configuration) {
    const InnerLoops loops(section, counts);
    for (const auto& [number, loop] : enumerate(loops.hot())) {
        const auto knob = [&](std::string_view name) {
            const auto set = configuration.find(loop_knob(number, name));
            return set == configuration.end() ? 0 : set->second;
        };
        if (const int count = knob("unroll"))
            add_hint(*loop, "llvm.loop.unroll.count", count);
        if (knob("no_runtime_unroll"))
            add_hint(*loop, "llvm.loop.unroll.runtime.disable");
        if (const int width = knob("width"))
            add_hint(*loop, "llvm.loop.vectorize.width", width);
        if (const int count = knob("interleave"))
            add_hint(*loop, "llvm.loop.interleave.count", count);
        if (knob("distribute"))
            add_hint(*loop, "llvm.loop.distribute.enable", 1, 1);
    }
}

} // namespace halo::worker
