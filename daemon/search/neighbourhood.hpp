#pragma once

#include "model/history.hpp"

#include <functional>
#include <optional>
#include <random>
#include <set>
#include <vector>

namespace halo {

/// Learns from the observations, and predicts the log speed-up of each candidate.
using Surrogate = std::function<std::vector<double>(const KnobSpace&, const std::vector<Observation>&,
                                                    const std::vector<Configuration>& candidates)>;

using Random = std::mt19937_64;

inline std::size_t below(std::size_t limit, Random& random) {
    return std::uniform_int_distribution<std::size_t>(0, limit - 1)(random);
}

inline bool chance(double probability, Random& random) {
    return std::bernoulli_distribution(probability)(random);
}

/// A canonical configuration outside `taken`, with each knob drawn uniformly; nothing if none is found.
std::optional<Configuration> random_search(const KnobSpace& space, const std::set<Configuration>& taken,
                                           Random& random);

/// The most promising canonical configuration outside `taken`, mostly from the neighbourhood of the best
/// so far; nothing if none is found. `surrogate` may be empty.
std::optional<Configuration> surrogate_search(const KnobSpace& space, const Generation& generation,
                                              const std::set<Configuration>& taken,
                                              const Surrogate& surrogate, Random& random);

} // namespace halo
