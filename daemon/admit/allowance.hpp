#pragma once

#include "base/clock.hpp"

#include <deque>

namespace halo {

/// Rations the time that experiments may cost a program.
///
/// While no charge exceeds what was available, every window of 10 s loses at most `max_slowdown` of its
/// length, and at most a fifth of that in any one second. A larger charge is a debt: nothing is available
/// until it has been repaid.
class Allowance {
public:
    explicit Allowance(double max_slowdown) : max_slowdown_(max_slowdown) {}

    /// Gains earn no credit: a negative charge counts as none.
    void charge(Time time, double lost_seconds);

    /// The seconds that one window may lose.
    [[nodiscard]] double whole() const;
    /// The seconds that may be lost now; never negative.
    [[nodiscard]] double available(Time now) const;

    /// Whether to start a step that cannot be split, such as one pair of slow calls. It may run up a debt
    /// if it fits the window. One that fits no window has a window to itself.
    [[nodiscard]] bool affords(Time now, double expected_seconds) const;

private:
    struct Charge {
        Time time;
        double seconds;
    };

    [[nodiscard]] double debt(Time now) const;
    [[nodiscard]] double lost_in_window(Time now) const;

    double max_slowdown_;
    double debt_ = 0; ///< at the last charge
    std::deque<Charge> charges_;
};

/// Code that takes this many times as long as the original delays a server.
inline constexpr double delaying_ratio = 1.15;

struct Allowances {
    Allowance slowdown;
    Allowance
        delay; ///< the same for the time in which a server runs code that would show in its slowest answers
};

} // namespace halo
