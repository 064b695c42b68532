#pragma once

#include "model/fleet.hpp"
#include "model/history.hpp"

#include <set>

namespace halo {

/// What the other hosts of a fleet have found for a section, believed as far as this host's own trials bear
/// it out. Each method weighs it against `own`, the search here.
class Pool {
public:
    Pool() = default;
    /// Leaves out what is not a configuration of `space`, or not a possible speed-up.
    Pool(const Advice& advice, const KnobSpace& space);

    /// Whether there are no other hosts to learn from or to wait for.
    [[nodiscard]] bool empty() const { return findings_.empty() && hosts_ == 1; }

    /// Those of `openings` that this host should try. The first is always one, to hold the others' word
    /// against. At the `last_call`, so is any that was left to a host which has not delivered.
    [[nodiscard]] std::vector<Configuration> share_of(const std::vector<Configuration>& openings,
                                                      const Generation& own, bool last_call) const;
    /// The best that has not been measured here, if it promises `lead` times what has.
    [[nodiscard]] std::optional<Configuration> hint(const Generation& own, double lead) const;
    /// `own`, with the others' findings as if they had been made here.
    [[nodiscard]] Generation merged_with(Generation own) const;
    /// How many trials the others have spared this host: none until it has matched their best.
    [[nodiscard]] unsigned spared(const Generation& own) const;

private:
    struct Comparison {
        unsigned agreements = 0;
        unsigned contradictions = 0;
        double reached = 1;   ///< the highest speed-up here
        double confirmed = 1; ///< the highest claim that held
        std::vector<const Finding*> unseen;

        [[nodiscard]] bool credible() const { return contradictions <= agreements; }
    };

    [[nodiscard]] Comparison compare(const Generation& own) const;

    std::vector<Finding> findings_; ///< the best first
    unsigned hosts_ = 1;
    unsigned place_ = 0;
};

} // namespace halo
