#pragma once

#include "base/clock.hpp"
#include "model/job.hpp"

namespace halo {

/// The share of a section's time that its first new code is likely to save.
double first_gain(const SectionFacts& facts);
/// The likely CPU time of its next job, before any has been measured.
Seconds first_cost(const SectionFacts& facts);

/// A section's case for the next compile.
struct Claim {
    double cores = 0;         ///< that the section uses, over all its processes
    double expected_gain = 0; ///< the share of that which more search is likely to save
    Seconds cost{};           ///< CPU time of one compile
    Seconds age{};            ///< of its oldest process
    double priority = 1;
    Seconds waited{}; ///< since its last compile
};

/// Expected CPU time saved for CPU time spent, raised by waiting so that no section starves.
double rank(const Claim& claim);

/// How claims compete for the budget.
struct Ranking {
    double (*score)(const Claim&) = rank;
    /// A job goes ahead of a running one if its score is more than this many times as high.
    double lead_to_overtake = 2;
};

} // namespace halo
