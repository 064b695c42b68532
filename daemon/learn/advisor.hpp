#pragma once

#include "learn/voting.hpp"
#include "model/knobs.hpp"

#include <optional>

namespace halo {

/// Says what to try first on a section, from the shipped prior and from this machine's own precedents.
class Advisor {
public:
    explicit Advisor(Prior prior) : prior_(std::move(prior)), shipped_(prior_.precedents()) {}

    /// Distinct configurations of `space`, the likeliest to win first.
    std::vector<Configuration> openings(Strategy strategy, const Traits& traits, const KnobSpace& space,
                                        const std::vector<Precedent>& stored, std::uint64_t seed);

    /// The share of a section's time that tuning is likely to save.
    [[nodiscard]] double likely_gain(const Traits& traits, const std::vector<Precedent>& stored) const;

private:
    std::vector<Configuration> voted(const Traits& traits);

    Prior prior_;
    std::vector<Precedent> shipped_;
    std::optional<Electorate> electorate_;
};

} // namespace halo
