#include "worker/optimize/polly_notes.hpp"

#include "model/knob_table.hpp"
#include "worker/extract/lines.hpp"

#include <llvm/IR/Dominators.h>

#include <algorithm>

using namespace llvm;

namespace halo::worker {
namespace {

/// Polly puts a branch before a nest, to its new nest or else to the old one. Tiles make the new one deeper.
class Watcher {
public:
    Watcher(Notes& notes, const Configuration& configuration)
        : notes_(notes), tiles_(knob_value(configuration, "polly.tiling")),
          strips_(knob_value(configuration, "polly.stripmine") != 0) {}

    void before(const Function& function) {
        old_blocks_.clear();
        old_blocks_.insert_range(make_pointer_range(function));
    }

    void after(Function& function) {
        const DominatorTree dominators(function);
        const LoopInfo loops(dominators);
        const auto depth = [&](const BasicBlock* block) { return loops.getLoopDepth(block); };
        const auto deepest = [&](ArrayRef<BasicBlock*> blocks) {
            return *std::ranges::max_element(blocks, {}, depth);
        };
        const auto holds_old_loop = [&](ArrayRef<BasicBlock*> blocks) {
            return any_of(blocks, [&](BasicBlock* each) {
                return old_blocks_.contains(each) && loops.isLoopHeader(each);
            });
        };
        for (BasicBlock& fork : function) {
            if (old_blocks_.contains(&fork) || succ_size(&fork) != 2)
                continue;
            SmallVector<BasicBlock*> fresh;
            SmallVector<BasicBlock*> old;
            dominators.getDescendants(fork.getTerminator()->getSuccessor(0), fresh);
            dominators.getDescendants(fork.getTerminator()->getSuccessor(1), old);
            if (fresh.empty() || !holds_old_loop(old) || holds_old_loop(fresh) ||
                depth(deepest(fresh)) <= depth(&fork))
                continue;
            const Instruction& model = *loops.getLoopFor(deepest(old))->getHeader()->getTerminator();
            const bool tiled = tiles_ && depth(deepest(fresh)) > depth(deepest(old)) + (strips_ ? 1 : 0);
            notes_.changed_loop(tiled ? Note::Kind::Tiled : Note::Kind::Rescheduled, model);
            // Polly loses the locations of what it copies.
            for (BasicBlock* block : fresh)
                for (Instruction& instruction : *block)
                    instruction.setDebugLoc(model.getDebugLoc());
            for (BasicBlock* block : old)
                Lines::mark_fallback(*block);
        }
    }

private:
    Notes& notes_;
    bool tiles_;
    bool strips_;
    DenseSet<const BasicBlock*> old_blocks_;
};

const Function* given_to_polly(StringRef pass, const Any& unit) {
    const auto* function = any_cast<const Function*>(&unit);
    return function && pass.ends_with("PollyFunctionPass") ? *function : nullptr;
}

} // namespace

void note_what_polly_does(PassInstrumentationCallbacks& callbacks, const Configuration& configuration,
                          Notes& notes) {
    const auto watcher = std::make_shared<Watcher>(notes, configuration);
    callbacks.registerBeforeNonSkippedPassCallback([watcher](StringRef pass, const Any& unit) {
        if (const Function* function = given_to_polly(pass, unit))
            watcher->before(*function);
    });
    callbacks.registerAfterPassCallback([watcher](StringRef pass, const Any& unit, const PreservedAnalyses&) {
        if (const Function* function = given_to_polly(pass, unit))
            watcher->after(const_cast<Function&>(*function));
    });
}

} // namespace halo::worker
