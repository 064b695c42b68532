#pragma once

#include "model/knobs.hpp"

#include <random>
#include <set>

namespace halo::stress {

using Random = std::mt19937_64;

/// Which values of which knobs one program has run with. A value counts only while its knob has an effect.
class Coverage {
public:
    void offer(const KnobSpace& space);
    void note_run(const KnobSpace& space, const Configuration& configuration);

    [[nodiscard]] bool covers(const KnobSpace& space) const;
    /// Random, with a bias toward the values that have not run.
    [[nodiscard]] Configuration draw(const KnobSpace& space, Random& random) const;

    [[nodiscard]] std::size_t offered() const { return offered_.size(); }
    /// Each as "knob=value".
    [[nodiscard]] std::vector<std::string> missing() const;

private:
    using Setting = std::pair<std::string, int>;

    [[nodiscard]] std::vector<int> missing(const Knob& knob) const;

    std::set<Setting> offered_;
    std::set<Setting> run_;
};

} // namespace halo::stress
