#include "sample/frequency.hpp"

#include <algorithm>

namespace halo {
namespace {

/// In cores, however many the machine has.
constexpr double watching_cost = 0.001;
constexpr double tuning_share = 0.1;
constexpr double exploring_share = 0.3;
constexpr double share_of_slowdown = 0.2;
/// Of `max_slowdown`, for what no ledger sees: the attach, page faults and cold caches.
constexpr double margin = 0.15;

} // namespace

unsigned sampling_frequency(SamplingNeed need, const SamplingLimits& limits) {
    // Odd, so as not to fall into step with a program's timers.
    const auto within = [&](double wanted, double cores) {
        const double on_each_cpu = std::min(cores / limits.cpus, share_of_slowdown * limits.max_slowdown);
        const auto hertz = static_cast<unsigned>(std::clamp(on_each_cpu / sample_cost.count(), 1.0, wanted));
        return hertz - 1 + hertz % 2;
    };
    const unsigned watching =
        within(watching_frequency, std::min(watching_cost, exploring_share * limits.budget));
    if (need == SamplingNeed::Watching)
        return watching;
    return std::max(watching, need == SamplingNeed::Tuning ? within(49, tuning_share * limits.budget)
                                                           : within(499, exploring_share * limits.budget));
}

double slowdown_for_trials(double max_slowdown) {
    return (1 - share_of_slowdown - margin) * max_slowdown;
}

} // namespace halo
