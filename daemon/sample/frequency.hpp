#pragma once

#include "base/clock.hpp"

#include <cstdint>

namespace halo {

/// The kernel charges a sample to the task that it interrupts, so Halo counts this much for each. It is what
/// one costs in a virtual machine, where the timer's interrupt is dearest.
inline constexpr Seconds sample_cost = 25us;

/// In Hz, while nothing is being tuned. The sampler starts at this rate.
inline constexpr unsigned watching_frequency = 19;

enum class SamplingNeed : std::uint8_t {
    Watching,  ///< for processes that become hot
    Tuning,    ///< following the heat of sections
    Exploring, ///< a new program, which has no profile yet
};

struct SamplingLimits {
    unsigned cpus = 1;
    double budget = 0;       ///< in cores
    double max_slowdown = 1; ///< the least that a hot program's policy allows
};

/// Samples per second on each CPU.
unsigned sampling_frequency(SamplingNeed need, const SamplingLimits& limits);

/// What sampling leaves to the trials of a program's `max_slowdown`.
double slowdown_for_trials(double max_slowdown);

} // namespace halo
