#pragma once

#include "base/clock.hpp"
#include "model/shard.hpp"
#include "select/context_tree.hpp"

#include <optional>
#include <set>

namespace halo {

/// What a census has shown of one function or loop.
struct Tally {
    FunctionId function = 0;
    FunctionId holder = 0; ///< for a loop, its function
    std::uint64_t bytes = 0;
    bool has_gate = false;
    std::uint32_t calls = 0; ///< up to the census's limit
    /// The program's CPU time by when it had so many, if it reached the limit.
    std::optional<Seconds> limit_reached;
    Seconds self{};
    Seconds inclusive{};
};

struct HotSetChoice {
    /// Whether the program is too large for sections to cover.
    bool is_large = false;
    std::vector<ShardFunction> members;        ///< in order of address, with no counts yet
    std::set<FunctionId> valued;               ///< see ImagePlan
    std::set<FunctionId> kernels;              ///< small and hot enough to repay a search of their own
    std::vector<ShardFunction> kernel_members; ///< those and their loops, for an image that takes them too
};

/// Whether samples show so many functions that a census is worth taking.
bool is_spread(const ContextTree& tree);

/// `tallies` are in order of address, and `total` is the program's CPU time over the census.
HotSetChoice choose_hot_set(std::span<const Tally> tallies, Seconds total);

} // namespace halo
