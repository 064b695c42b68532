#pragma once

#include "worker/optimize/loops/lanes.hpp"

namespace halo::worker {

/// The tests that keep the lanes of a group apart. All that they need is computed in the preheader.
class LaneTests {
public:
    /// The number of iterations in the `widest` group has 64 bits, like all numbers here.
    LaneTests(Lanes& lanes, const llvm::SCEV* widest);

    /// For the group of `width` iterations from number `first` on. That of threads is the whole loop.
    llvm::Value* pass(llvm::IRBuilder<>& builder, llvm::Value* first, llvm::Value* width) const;

private:
    struct Span {
        llvm::Value* low;
        llvm::Value* high;
        llvm::Value* stride;
    };

    struct Pair {
        Span written;
        Span touched;
        bool in_step;
        llvm::Value* excused; ///< whether the two may overlap, since they can only do so within a lane
    };

    Span span(const Footprint& each);
    llvm::Value* meet_only_within_lanes(const Footprint& written, const Footprint& touched,
                                        const llvm::SCEV* widest);
    llvm::Value* are_mirrored(const Footprint& a, const Footprint& b);
    llvm::Value* rows_avoid(const Footprint& written, const Footprint& touched);

    bool is_for_threads_; ///< whose tests may take longer, and so can know more shapes
    Footprints& footprints_;
    llvm::ScalarEvolution& evolution_;
    llvm::IRBuilder<>& before_;
    llvm::Value* always_;
    llvm::SmallVector<Pair> pairs_;
};

} // namespace halo::worker
