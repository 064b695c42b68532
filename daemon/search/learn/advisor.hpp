#pragma once

#include "model/knobs.hpp"
#include "search/learn/voting.hpp"

#include <optional>

namespace halo {

/// A section that is about to be searched.
struct Subject {
    const Traits& traits;
    const KnobSpace& space;
    const std::vector<Precedent>& stored; ///< those of this machine that are like it
    std::uint64_t seed = 0;
};

/// Says what to try first on a section, from the shipped prior and from this machine's own precedents.
class Advisor {
public:
    explicit Advisor(Prior prior) : prior_(std::move(prior)), shipped_(prior_.precedents()) {}

    /// Each of these gives configurations by one method, the likeliest to win first. They may repeat, and
    /// may set knobs that the subject lacks.
    /// The winners of its earlier releases, and then a portfolio for code with its features.
    [[nodiscard]] std::vector<Configuration> likeliest(const Subject& subject) const;
    [[nodiscard]] std::vector<Configuration> winners_of_similar(const Subject& subject) const;
    std::vector<Configuration> voted(const Subject& subject);
    /// Draws from a model of the good configurations for its features.
    [[nodiscard]] std::vector<Configuration> sampled(const Subject& subject) const;

    /// The share of a section's time that tuning is likely to save.
    [[nodiscard]] double likely_gain(const Traits& traits, const std::vector<Precedent>& stored) const;

private:
    Prior prior_;
    std::vector<Precedent> shipped_;
    std::optional<Electorate> electorate_;
};

} // namespace halo
