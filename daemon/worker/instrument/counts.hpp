#pragma once

#include "worker/instrument/probes.hpp"

namespace halo::worker {

/// The values seen at one site, commonest first, and those that tie in the order in which they arrived.
struct Histogram {
    struct Bin {
        std::uint64_t value;
        std::uint64_t count;
    };

    std::vector<Bin> bins;
    std::uint64_t total = 0; ///< also of the values that found no bin
};

/// A live profile, laid over the section that it was taken from. The counters were written by the program, so
/// they steer only choices that are right for any numbers.
struct Counts {
    Counts(const SectionModule& section, const LiveProfile& profile, Sampling sampling);

    [[nodiscard]] std::uint64_t of(const llvm::BasicBlock& block) const { return blocks.lookup(&block); }
    [[nodiscard]] std::uint64_t of(const llvm::Instruction& each) const { return of(*each.getParent()); }
    [[nodiscard]] std::uint64_t entries(const llvm::Function& each) const { return of(each.getEntryBlock()); }
    /// Instructions that were executed.
    [[nodiscard]] double work(const llvm::BasicBlock& block) const;
    [[nodiscard]] double work(const llvm::Function& function) const;

    llvm::DenseMap<const llvm::BasicBlock*, std::uint64_t> blocks;
    llvm::DenseMap<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>, std::uint64_t> edges;
    llvm::DenseMap<const llvm::Instruction*, std::uint64_t> selects_taken;
    /// The values are addresses in the file.
    llvm::DenseMap<const llvm::Instruction*, Histogram> targets;
    std::map<const llvm::Function*, std::vector<std::pair<Candidate, Histogram>>> values;
    double total_work = 0;
    /// A callee left another floating-point mode behind, or all calls came in one.
    bool needs_other_mode = false;
};

/// Null if all are 0.
llvm::MDNode* weights(llvm::LLVMContext& context, llvm::ArrayRef<std::uint64_t> counts);

/// Writes the counts into the members as branch weights, entry counts and a profile summary.
void annotate(SectionModule& section, const Counts& counts);

/// Turns each member that an indirect call was seen to reach into a direct call behind a comparison,
/// commonest first. A rare target counts too: left alone, it would take all its callees back to the original
/// code. Returns the direct calls.
std::vector<llvm::CallBase*> promote_calls(SectionModule& section, const Counts& counts);

} // namespace halo::worker
