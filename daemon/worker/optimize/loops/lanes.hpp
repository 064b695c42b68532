#pragma once

#include "worker/optimize/loops/footprint.hpp"
#include "worker/optimize/loops/scratch.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Dominators.h>

namespace halo::worker {

/// Whether, and how, the iterations of one loop can run side by side.
///
/// They can if all take the same path through the loop's body, nothing but counters is carried from one to
/// the next, and none touches memory that another writes. The last is tested for each group as the loop runs.
class Lanes {
public:
    enum class Form : std::uint8_t {
        Vector,  ///< each instruction does all the iterations
        Jammed,  ///< each block does one iteration after the other
        Threads, ///< each iteration runs whole, at any time, and may take a path of its own
    };

    /// What overlap a store and another access may have in a group.
    enum class Overlap : std::uint8_t {
        None,
        WithinLanes, ///< the two move in step, as in `a[i] += 1`
        InOrder,     ///< every lane updates the same element, in one block, and so in the original order
    };

    struct Conflict {
        Access* store;
        Access* other;
        Overlap allowed;
    };

    /// Null if they cannot.
    static std::unique_ptr<Lanes> analyse(llvm::Loop& loop, Form form,
                                          llvm::FunctionAnalysisManager& analyses);
    Lanes(llvm::Loop& loop, Form form, llvm::FunctionAnalysisManager& analyses);

    [[nodiscard]] bool varies(const llvm::Value* value) const { return varying_.contains(value); }
    Touches touches() { return {loop, loops, evolution, footprints, accesses}; }
    /// Whether neighbouring lanes touch neighbouring elements.
    [[nodiscard]] bool is_contiguous(llvm::Instruction& access) const;
    /// Of the accesses in the deepest loops, those that take an instruction for each lane.
    [[nodiscard]] unsigned scattered_accesses() const;
    /// The widest type that is loaded, stored or computed in floating point.
    [[nodiscard]] unsigned element_bits() const;

    llvm::Loop& loop;
    Form form;
    llvm::LoopInfo& loops;
    llvm::ScalarEvolution& evolution;
    Footprints footprints;
    const llvm::SCEV* last_iteration = nullptr;
    llvm::MapVector<llvm::PHINode*, const llvm::SCEV*> steps; ///< of the counters
    llvm::MapVector<Access*, Footprint> accesses;
    llvm::SmallVector<Conflict> conflicts;
    llvm::SmallVector<Scratch, 1> scratch; ///< only for threads; the accesses of one array have no conflicts

private:
    bool find_counters();
    void find_varying();
    [[nodiscard]] bool can_widen(const llvm::Instruction& instruction) const;
    [[nodiscard]] bool update_in_order(llvm::Instruction& store, llvm::Instruction& other) const;
    [[nodiscard]] Overlap allowed_overlap(Access& store, Access& other) const;
    bool find_conflicts(llvm::AAResults& aliases, const llvm::DominatorTree& dominators);
    bool can_scan_rows(llvm::LoadInst& row, llvm::AAResults& aliases, const llvm::DominatorTree& dominators);

    llvm::SmallPtrSet<const llvm::Value*, 32> varying_;
};

/// Puts before the loop's body copies of it that do `widest` iterations at once, half as many, and so on down
/// to `narrowest`. Each iteration goes to the first copy that fits and whose lanes are apart.
void widen(Lanes& lanes, unsigned widest, unsigned narrowest);

} // namespace halo::worker
