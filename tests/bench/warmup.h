// The time in which Halo tunes a program: driving it, and the figures that follow from it.
#pragma once

#include "results.h"
#include "server.h"

namespace halo::bench {

/// Keeps `tuned` busy until Halo settles or the time is up, then pauses Halo.
/// `answers` has the reference's answer to each training lap.
Warmup warm_up(Server& tuned, Server& reference, const std::vector<std::string>& answers, double max_seconds);

/// When the program first held 95% of its steady gain. Nothing if it gained nothing, or not during warm-up.
std::optional<double> seconds_to_gain(const PeerResult& result);

/// When the CPU time saved, less the time lost to experiments, covers the CPU time of halod and its workers.
/// Past the warm-up it is extrapolated at the steady speed. Nothing if the program gained nothing.
std::optional<double> seconds_to_earn_back(const PeerResult& result);

} // namespace halo::bench
