#pragma once

#include "shim/abi/arena.hpp"
#include "worker/extract/section_module.hpp"
#include "worker/instrument/settings_scan.hpp"

namespace halo::worker {

/// What an instrumented version counts, and in which counter. The same members always give the same layout,
/// which is how a later job reads the counters.
struct Probes {
    static constexpr std::size_t misses_word = 0;     ///< calls that were left to the original code
    static constexpr std::size_t other_mode_word = 1; ///< set if a callee has changed the floating-point mode
    static constexpr std::size_t first_word = 2;

    struct Edge {
        llvm::BasicBlock* from;
        llvm::BasicBlock* to;
        std::size_t counter;
    };

    /// Its targets are spread over several value profiles in a row if they may be many.
    struct PointerCall {
        llvm::CallBase* call;
        std::size_t counter;
        unsigned profiles; ///< a power of two
    };

    template <typename Site>
    using Placed = std::vector<std::pair<Site, std::size_t>>;

    Placed<llvm::BasicBlock*> blocks;
    std::vector<Edge> edges;           ///< those whose count neither of their blocks gives
    Placed<llvm::SelectInst*> selects; ///< those whose choice the timing reveals; any other may be a secret
    std::vector<PointerCall> indirect_calls;
    Placed<Candidate> values;
    std::vector<std::size_t> starts; ///< of the counters of each member, and of what follows the last
    std::size_t words = first_word;
};

/// Which integers are sampled.
struct Sampling {
    explicit Sampling(const Job& job)
        : values(job.specialize), valued(job.plan.shards.empty() ? nullptr : &job.plan.valued) {}

    bool values;
    const std::set<std::uint64_t>* valued; ///< for a shard, see ImagePlan
};

Probes lay_out_probes(const SectionModule& section, Sampling sampling);

/// Makes the section count. Its indirect calls of members go to the copies, so that those count as well. A
/// shard leaves that to the image's directory.
void instrument(SectionModule& section, const Probes& probes);

} // namespace halo::worker
