#pragma once

#include "base/clock.hpp"

#include <utility>

namespace halo {

/// Tells from samples when a program has taken to code that its image lacks.
class DriftWatch {
public:
    /// Takes each sample that fell in code which could be in the image.
    void sampled(bool in_image, Seconds weight) {
        outside_ += in_image ? 0s : weight;
        all_ += weight;
        if (all_ < window)
            return;
        const double share = std::exchange(outside_, {}) / std::exchange(all_, {});
        has_drifted_ |= share > least_drift;
    }

    [[nodiscard]] bool has_drifted() const { return has_drifted_; }

private:
    static constexpr Seconds window = 15s;
    static constexpr double least_drift = 0.2;

    Seconds outside_{};
    Seconds all_{};
    bool has_drifted_ = false;
};

} // namespace halo
