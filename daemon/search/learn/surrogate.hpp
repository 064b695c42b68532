#pragma once

#include "model/history.hpp"

#include <vector>

namespace halo {

/// Fits gradient-boosted trees to the observations, and returns the log speed-up that they predict for each
/// candidate. It is a Surrogate for the Tuner: deterministic, a few milliseconds long, and on the calling
/// thread alone.
std::vector<double> predict_log_speedups(const KnobSpace& space, const std::vector<Observation>& observations,
                                         const std::vector<Configuration>& candidates);

} // namespace halo
