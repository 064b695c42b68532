#include "build/ranking.hpp"

#include <algorithm>
#include <cmath>

namespace halo {
namespace {

constexpr Seconds shortest_life = 1min;
constexpr Seconds longest_life = 1h;
constexpr Seconds doubling_wait = 2min;
constexpr double most_doublings = 100; // keeps a rank finite
constexpr double least_saving = 1e-5;  // in cores

} // namespace

double first_gain(const SectionFacts& facts) {
    return facts.traits.dna.empty() ? 0.3 : facts.likely_gain;
}

Seconds first_cost(const SectionFacts& facts) {
    if (facts.shape.functions == 0)
        return 300ms + 100ms * facts.sampled.size();
    return 200ms + 250us * facts.shape.instructions;
}

double rank(const Claim& claim) {
    // A process is likely to live about as long again as it has lived.
    const Seconds life = std::clamp(claim.age, shortest_life, longest_life);
    const Seconds saved = std::max(claim.cores * claim.expected_gain, least_saving) * life;
    return claim.priority * (saved / std::max<Seconds>(claim.cost, 10ms)) *
           std::exp2(std::min(claim.waited / doubling_wait, most_doublings));
}

} // namespace halo
