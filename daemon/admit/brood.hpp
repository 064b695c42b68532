#pragma once

#include "base/clock.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace halo {

/// The CPU that a process's forks use, by their samples. Those tell of children that are too brief to
/// measure.
class Brood {
public:
    /// An `unattended` child has not been admitted itself.
    void sampled(Seconds weight, bool unattended, Time now) {
        fade(now);
        all_ += weight / memory;
        unattended_ += unattended ? weight / memory : 0;
    }

    void fade(Time now) {
        const double kept = std::exp(-std::max(now - std::exchange(updated_, now), Seconds()) / memory);
        all_ *= kept;
        unattended_ *= kept;
    }

    [[nodiscard]] double cores() const { return all_; }
    [[nodiscard]] double unattended_cores() const { return unattended_; }

private:
    static constexpr Seconds memory = 3s;

    double all_ = 0;
    double unattended_ = 0;
    Time updated_{};
};

} // namespace halo
