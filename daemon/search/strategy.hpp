#pragma once

#include "search/learn/advisor.hpp"
#include "search/neighbourhood.hpp"

namespace halo {

/// One value of `tune.strategy`: which configurations a search tries, and in which order. A strategy has no
/// state, so that a search can go on from its stored history.
class SearchStrategy {
public:
    /// What a search has to go on.
    struct Evidence {
        const KnobSpace& space;
        const std::vector<Configuration>& openings;
        const Generation& generation;
        const std::set<Configuration>& taken;
        const Surrogate& surrogate;
    };

    static const SearchStrategy& of(Strategy strategy);
    virtual ~SearchStrategy() = default;

    /// Before any trial: distinct configurations of the subject's space, the likeliest to win first.
    virtual std::vector<Configuration> openings(Advisor& /*advisor*/, const Subject& /*subject*/) const {
        return {};
    }
    /// After the openings: a configuration that is not taken, or nothing if there is none to try now.
    virtual std::optional<Configuration> propose(const Evidence& /*evidence*/, Random& /*random*/) const {
        return std::nullopt;
    }
    /// Whether it tries near winners again, pauses, and takes the advice of a fleet.
    [[nodiscard]] virtual bool adapts() const { return false; }
    /// Whether it ends with its first version, whatever becomes of the workload.
    [[nodiscard]] virtual bool compiles_once() const { return false; }
};

} // namespace halo
