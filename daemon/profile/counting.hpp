#pragma once

#include "base/clock.hpp"
#include "model/trial.hpp"

#include <span>

namespace halo {

/// Says how long an instrumented version runs, and when its counters are read.
class Counting {
public:
    /// How much more time than the original code such a version may take, as a share of the original's.
    static constexpr double feared_slowdown = 3;

    explicit Counting(std::size_t functions) : functions_(functions) {}

    /// The first arm of each pair ran `speedup` times as fast as the original code.
    void add(std::span<const BlockPair> pairs, double speedup);
    /// When `hurried`, a little for each function has to do.
    [[nodiscard]] bool has_enough(bool hurried) const;
    /// The counters end with their process, so a short-lived one is read as it goes. True once for each such
    /// reading.
    bool take_turn_to_read(Time now);

private:
    std::size_t functions_;
    unsigned pairs_ = 0;
    double covered_ = 0; ///< seconds of the original's work
    bool has_news_ = false;
    Time next_reading_{};
};

} // namespace halo
