#pragma once

#include "base/clock.hpp"
#include "select/context_tree.hpp"

#include <functional>
#include <map>
#include <span>
#include <vector>

namespace halo {

/// Of the program's time, for a function or loop to be probed.
inline constexpr double least_probe_share = 0.03;
/// Entries per second that let a trial finish soon.
inline constexpr double often_enough = 8;
/// From here on, a function is a better root than a loop, and a caller gains little from a copy of it.
inline constexpr Seconds tolerable_call = 2us;

/// Measured entries per second of gated functions. No other function can be a root.
using EntryRates = std::map<FunctionId, double>;

/// A long loop that can be a root.
struct LoopRate {
    FunctionId loop = 0;     ///< distinct from the id of every function
    FunctionId function = 0; ///< the one that holds it
    unsigned depth = 0;      ///< of nesting
    double iterations_per_second = 0;
};

struct ChosenSection {
    FunctionId root = 0;
    bool is_loop = false;
    /// The part of all heat that no earlier root covers. Sibling loops divide their function's evenly.
    double share = 0;
    Seconds mean_call{}; ///< or mean iteration
    /// The functions sampled below the root (for a loop, below its function), hottest first. Their heat is a
    /// share of all heat.
    std::vector<FunctionHeat> functions;
};

/// The gated functions that are worth a counting probe: the 24 hottest with 3% of the heat or more.
std::vector<FunctionId> probe_candidates(const ContextTree& tree,
                                         const std::function<bool(FunctionId)>& is_gated);

/// New roots for the heat that `existing` roots leave uncovered, up to 8 in all, each with 5% or more.
/// `cores` is the CPU use of the processes in which the rates were measured. A loop among `existing` must be
/// in `loops` too, with any rate.
std::vector<ChosenSection> choose_sections(const ContextTree& tree, const EntryRates& rates, double cores,
                                           std::span<const FunctionId> existing,
                                           std::span<const LoopRate> loops = {});

} // namespace halo
