#include "search/elimination.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr double harm = 1.02;

/// A knob, seen as an optimization that is on or off.
struct Switch {
    const char* knob;
    int on;
    int off;
};

// The likeliest to do harm come first, in case the search is cut short.
constexpr Switch switches[] = {
    {"polly", 1, 0},
    {"threads", 1, 0},
    {"jam", 4, 0},
    {"lockstep", 4, 0},
    {"prefetch", 256, 0},
    {"native", 1, 0},
    {"constants", 2, 0},
    {"ordered_reductions", 1, 0},
    {"interchange", 1, 0},
    {"unroll_and_jam", 1, 0},
    {"wide_vectors", 1, 0},
    {"hoist", 1, 0},
    {"inline", 1000, 250},
    {"partial_inline", 1, 0},
    {"switch_threading", 1, 0},
    {"split_cold", 1, 0},
    {"layout", 1, 0},
    {"profile", 1, 0},
    {"level", 3, 2},
    {"fma", 1, 0},
    {"reassociate", 1, 0},
};

/// Replays the algorithm on the results so far, up to the first that is missing.
class Replay {
public:
    Replay(const KnobSpace& space, const Generation& generation, const std::set<Configuration>& taken)
        : space_(space), generation_(generation), taken_(taken) {
        for (const Switch& each : switches)
            base_[each.knob] = each.on;
    }

    std::optional<Configuration> next() {
        while (round()) {
        }
        return missing_;
    }

private:
    /// Returns whether it ran to its end and took something out.
    bool round() {
        std::optional<double> best = speedup(base_);
        bool complete = best.has_value();
        std::multimap<double, const Switch*, std::greater<>> harmful;
        for (const Switch& each : switches) {
            const std::optional<double> absent = speedup(without(each));
            complete &= absent.has_value();
            if (complete && *absent > harm * *best)
                harmful.emplace(*absent, &each);
        }
        if (!complete)
            return false;
        for (const auto& [alone, each] : harmful) {
            const std::optional<double> absent = speedup(without(*each));
            if (!absent)
                return false;
            if (*absent > harm * *best) {
                base_ = without(*each);
                best = absent;
            }
        }
        return !harmful.empty();
    }

    [[nodiscard]] Configuration without(const Switch& each) const {
        Configuration configuration = base_;
        configuration[each.knob] = each.off;
        return configuration;
    }

    std::optional<double> speedup(const Configuration& settings) {
        const Configuration configuration = canonical(settings, space_);
        if (!missing_ && !taken_.contains(configuration))
            missing_ = configuration;
        return speedup_of(configuration, generation_);
    }

    const KnobSpace& space_;
    const Generation& generation_;
    const std::set<Configuration>& taken_;
    Configuration base_;
    std::optional<Configuration> missing_;
};

} // namespace

std::optional<Configuration> elimination_search(const KnobSpace& space, const Generation& generation,
                                                const std::set<Configuration>& taken) {
    return Replay(space, generation, taken).next();
}

} // namespace halo
